#pragma once

#include <functional>
#include <mutex>
#include <utility>
#include <vector>

namespace muster::actors {

/// Events for an actor, from any thread. Unlike a CAF mailbox it tells a sender that the actor is
/// dead, gives a dying actor what it had not read, and may outlive the actor system.
template <class Event>
class Inbox {
 public:
  /// `wake` is called whenever an event finds the inbox empty, and now if it is not.
  void open(std::function<void()> wake) {
    const std::lock_guard lock{mutex_};
    wake_ = std::move(wake);
    if (!events_.empty()) wake_();
  }

  /// Once it is closed, returns false and leaves `event` as it was.
  bool post(Event&& event) {
    const std::lock_guard lock{mutex_};
    if (closed_) return false;
    events_.push_back(std::move(event));
    if (events_.size() == 1 && wake_) wake_();
    return true;
  }

  std::vector<Event> take() {
    const std::lock_guard lock{mutex_};
    return std::exchange(events_, {});
  }

  /// Takes what is left, and refuses whatever comes after.
  std::vector<Event> close() {
    const std::lock_guard lock{mutex_};
    closed_ = true;
    wake_ = nullptr;
    return std::exchange(events_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<Event> events_;
  std::function<void()> wake_;
  bool closed_ = false;
};

}  // namespace muster::actors
