#include "actors/threads/executor.hpp"

#include <atomic>
#include <condition_variable>
#include <thread>
#include <utility>

namespace muster::actors {

namespace {

/// Enough to take one command to the disk and back. Without a limit, other senders could keep the
/// thread from its owner for ever.
constexpr int lent_steps = 16;

thread_local Executor::LentThread* current_thread = nullptr;

}  // namespace

class Executor::OwnThread {
 public:
  explicit OwnThread(Executor& executor) : executor_(executor) {}

  ~OwnThread() {
    {
      const std::lock_guard lock{executor_.mutex_};
      stopping_ = true;
    }
    wake.notify_one();
  }

  std::condition_variable wake;
  bool idle = false;
  std::atomic<bool> ended = false;

 private:
  void run() {
    LentThread thread{Work::may_block};
    while (Runnable* actor = wait_for_work()) {
      for (thread.accept(*actor); thread.next_ != nullptr;) thread.step();
    }
    ended = true;
  }

  /// Returns an actor to run, or null if this thread is to end.
  Runnable* wait_for_work() {
    std::unique_lock lock{executor_.mutex_};
    if (executor_.surplus_ > 0) {
      --executor_.surplus_;
      return nullptr;
    }
    while (executor_.runnable_.empty()) {
      if (stopping_) return nullptr;
      idle = true;
      executor_.idle_.push_back(this);
      wake.wait(lock, [this] { return !idle || stopping_; });
    }
    Runnable* actor = executor_.runnable_.front();
    executor_.runnable_.pop_front();
    return actor;
  }

  Executor& executor_;
  bool stopping_ = false;
  std::jthread thread_{[this] { run(); }};  // Last, so that it starts last and is joined first.
};

Executor::Executor(std::size_t threads) {
  while (threads_.size() < threads) add_thread();
}

Executor::~Executor() = default;

void Executor::add_thread() {
  std::erase_if(threads_, [](const auto& thread) { return thread->ended.load(); });
  threads_.push_back(std::make_unique<OwnThread>(*this));
}

void Executor::remove_thread() {
  const std::lock_guard lock{mutex_};
  ++surplus_;
}

void Executor::Runnable::schedule() {
  if (current_thread == nullptr || !current_thread->accept(*this))
    executor_.run_on_another_thread(*this);
}

void Executor::keep_thread() {
  if (current_thread != nullptr) current_thread->hand_over();
}

void Executor::run_on_another_thread(Runnable& actor) {
  std::unique_lock lock{mutex_};
  runnable_.push_back(&actor);
  if (idle_.empty()) return;  // One is about to look for work, and will find it.
  OwnThread& thread = *idle_.back();
  idle_.pop_back();
  thread.idle = false;
  lock.unlock();  // Or the woken thread would at once go to sleep on the lock.
  thread.wake.notify_one();
}

Executor::LentThread::LentThread(Work accepted)
    : accepted_(accepted), outer_(std::exchange(current_thread, this)) {}

Executor::LentThread::~LentThread() {
  hand_over();
  current_thread = outer_;
}

void Executor::LentThread::run(const std::function<bool()>& is_wanted) {
  for (int left = lent_steps; left > 0 && next_ != nullptr; --left) {
    step();
    if (is_wanted && is_wanted()) break;
  }
  hand_over();
}

/// It takes the actors of one executor only. A process may have several nodes, and none may tie up
/// the threads of another.
bool Executor::LentThread::accept(Runnable& actor) {
  if (next_ != nullptr || actor.work_ > accepted_) return false;
  if (executor_ != nullptr && executor_ != &actor.executor_) return false;
  executor_ = &actor.executor_;
  next_ = &actor;
  return true;
}

/// An actor with more to do keeps the thread, and one that it has sent to starts on another.
void Executor::LentThread::step() {
  Runnable* actor = std::exchange(next_, nullptr);
  if (!actor->step()) return;
  hand_over();
  next_ = actor;
}

void Executor::LentThread::hand_over() {
  if (next_ != nullptr) executor_->run_on_another_thread(*std::exchange(next_, nullptr));
}

}  // namespace muster::actors
