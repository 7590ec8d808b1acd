#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "actors/pool/stragglers.hpp"
#include "runtime/model/time.hpp"

namespace muster::detail {

class Journal;

/// The handlers that one pool keeps in memory while their tasks wait. Thread-safe.
class WarmHandlers {
 public:
  struct Weight {
    std::size_t threads = 0;  ///< That are blocked in a wait.
    std::size_t bytes = 0;
  };
  struct Limits {
    Weight weight;  ///< Of all together. With no threads it keeps nothing.
    runtime::Millis idle{0};
    runtime::Millis unwind_within{0};  ///< How long `await` waits for a thread to end.
  };

  explicit WarmHandlers(Limits limits) : limits_(limits) {}

  [[nodiscard]] const Limits& limits() const { return limits_; }

  /// Call it before the task suspends, since its next grant may overtake the reply. False if the
  /// handler cannot stay. It may pass the limits until `trim`.
  [[nodiscard]] bool add(std::shared_ptr<Journal> journal, Weight weight);
  void remove(const Journal& journal);
  /// Removes the handler of that job. Null if there is none.
  [[nodiscard]] std::shared_ptr<Journal> take(const std::string& job);

  // These two lock journals, so the caller must have none locked.

  /// Evicts those that have waited longest, until the rest are within the limits.
  void trim();
  /// Evicts all, and takes no more.
  void close();

  /// Counts a handler's thread as being about to end, until the result is dropped.
  [[nodiscard]] std::shared_ptr<const void> note_leaving();
  /// Blocks until each such thread has ended or has had its time.
  void await() const { leaving_->await(); }

 private:
  struct Kept {
    std::shared_ptr<Journal> journal;
    Weight weight;
  };

  [[nodiscard]] std::shared_ptr<Journal> take_excess();
  std::shared_ptr<Journal> erase(std::list<Kept>::iterator kept);

  const Limits limits_;
  const std::shared_ptr<actors::Stragglers> leaving_ = std::make_shared<actors::Stragglers>();

  std::mutex mutex_;
  std::list<Kept> kept_;  ///< Oldest first.
  std::unordered_map<std::string, std::list<Kept>::iterator> by_job_;
  Weight weight_;
  bool closed_ = false;
};

}  // namespace muster::detail
