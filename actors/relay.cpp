#include "actors/relay.hpp"

#include <caf/actor_system.hpp>
#include <caf/scheduled_actor.hpp>
#include <condition_variable>
#include <thread>
#include <utility>

namespace muster::actors {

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

  /// The calling thread, if it is one of this relay's.
  static Runner* current(const Relay& relay) {
    return current_ != nullptr && &current_->relay_ == &relay ? current_ : nullptr;
  }

  std::condition_variable bell;
  bool resting = false;
  caf::scheduled_actor* next = nullptr;  ///< Has this thread once the present actor is done.

 private:
  void work() {
    current_ = this;
    while (caf::scheduled_actor* actor = next != nullptr ? std::exchange(next, nullptr) : rest()) {
      // The actors that this one wakes outside the relay go to CAF's scheduler.
      caf::execution_unit* scheduler = actor->home_system().dummy_execution_unit();
      while (actor->resume(scheduler, 1) == caf::resumable::resume_later) relay_.keep_thread();
      actor->intrusive_ptr_release_impl();
    }
  }

  /// Returns an actor to run, or null once the relay is being destroyed.
  caf::scheduled_actor* rest() {
    std::unique_lock lock{relay_.mutex_};
    while (relay_.runnable_.empty()) {
      if (dismissed_) return nullptr;
      resting = true;
      relay_.resting_.push_back(this);
      bell.wait(lock, [this] { return !resting || dismissed_; });
    }
    caf::scheduled_actor* actor = relay_.runnable_.front();
    relay_.runnable_.pop_front();
    return actor;
  }

  static inline thread_local Runner* current_ = nullptr;

  Relay& relay_;
  bool dismissed_ = false;
  std::jthread thread_{[this] { work(); }};  // Last, so that it starts last and is joined first.
};

Relay::Relay(std::size_t threads) {
  while (runners_.size() < threads) runners_.push_back(std::make_unique<Runner>(*this));
}

Relay::~Relay() = default;

void Relay::run(caf::scheduled_actor& actor) {
  Runner* runner = Runner::current(*this);
  if (runner == nullptr || runner->next != nullptr) return run_on_another_thread(actor);
  runner->next = &actor;
}

void Relay::keep_thread() {
  Runner* runner = Runner::current(*this);
  if (runner == nullptr || runner->next == nullptr) return;
  run_on_another_thread(*std::exchange(runner->next, nullptr));
}

void Relay::run_on_another_thread(caf::scheduled_actor& actor) {
  std::unique_lock lock{mutex_};
  runnable_.push_back(&actor);
  if (resting_.empty()) return;  // One is about to rest, and will find it.
  Runner& runner = *resting_.back();
  resting_.pop_back();
  runner.resting = false;
  lock.unlock();  // Or the woken thread would at once go to sleep on the lock.
  runner.bell.notify_one();
}

}  // namespace muster::actors
