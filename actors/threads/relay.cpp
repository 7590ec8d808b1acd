#include "actors/threads/relay.hpp"

#include <condition_variable>
#include <thread>
#include <utility>

namespace muster::actors {

namespace {

/// Enough for a command's whole round. Others may keep an actor busy for ever.
constexpr int guest_steps = 16;

thread_local Relay::Guest* current_guest = nullptr;

}  // namespace

/// One thread.
class Relay::Runner {
 public:
  explicit Runner(Relay& relay) : relay_(relay) {}

  ~Runner() {
    {
      const std::lock_guard lock{relay_.mutex_};
      dismissed_ = true;
    }
    bell.notify_one();
  }

  std::condition_variable bell;
  bool resting = false;

 private:
  void work() {
    Guest seat{Pace::may_block};
    while (Member* member = rest()) {
      for (seat.accept(*member); seat.next_ != nullptr;) seat.step();
    }
  }

  /// Returns an actor to run, or null once the relay is being destroyed.
  Member* rest() {
    std::unique_lock lock{relay_.mutex_};
    while (relay_.runnable_.empty()) {
      if (dismissed_) return nullptr;
      resting = true;
      relay_.resting_.push_back(this);
      bell.wait(lock, [this] { return !resting || dismissed_; });
    }
    Member* member = relay_.runnable_.front();
    relay_.runnable_.pop_front();
    return member;
  }

  Relay& relay_;
  bool dismissed_ = false;
  std::jthread thread_{[this] { work(); }};  // Last, so that it starts last and is joined first.
};

Relay::Relay(std::size_t threads) {
  while (runners_.size() < threads) runners_.push_back(std::make_unique<Runner>(*this));
}

Relay::~Relay() = default;

void Relay::Member::schedule() {
  if (current_guest == nullptr || !current_guest->accept(*this))
    relay_.run_on_another_thread(*this);
}

void Relay::keep_thread() {
  if (current_guest != nullptr) current_guest->hand_over();
}

void Relay::run_on_another_thread(Member& member) {
  std::unique_lock lock{mutex_};
  runnable_.push_back(&member);
  if (resting_.empty()) return;  // One is about to rest, and will find it.
  Runner& runner = *resting_.back();
  resting_.pop_back();
  runner.resting = false;
  lock.unlock();  // Or the woken thread would at once go to sleep on the lock.
  runner.bell.notify_one();
}

Relay::Guest::Guest(Pace bearable)
    : bearable_(bearable), outer_(std::exchange(current_guest, this)) {}

Relay::Guest::~Guest() {
  hand_over();
  current_guest = outer_;
}

void Relay::Guest::serve(const std::function<bool()>& is_wanted) {
  for (int left = guest_steps; left > 0 && next_ != nullptr; --left) {
    step();
    if (is_wanted && is_wanted()) break;
  }
  hand_over();
}

/// Of one relay only, so that a relay's own threads stay its own.
bool Relay::Guest::accept(Member& member) {
  if (next_ != nullptr || member.pace_ > bearable_) return false;
  if (relay_ != nullptr && relay_ != &member.relay_) return false;
  relay_ = &member.relay_;
  next_ = &member;
  return true;
}

/// An actor with more to do keeps the thread, and one that it has sent to starts on another.
void Relay::Guest::step() {
  Member* member = std::exchange(next_, nullptr);
  if (!member->step()) return;
  hand_over();
  next_ = member;
}

void Relay::Guest::hand_over() {
  if (next_ != nullptr) relay_->run_on_another_thread(*std::exchange(next_, nullptr));
}

}  // namespace muster::actors
