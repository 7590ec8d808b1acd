#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace muster::detail {

class Journal;

/// Where in a handler a thread is: inside an action, a loop or a branch. It lives on that thread's
/// stack, and is the thread's current frame until it is destroyed. Frames nest, across threads too.
class Frame {
 public:
  enum class Kind : std::uint8_t { action, loop, branch };

  /// Null if this thread has none of that journal.
  [[nodiscard]] static Frame* current(const Journal& journal);

  /// `parent` must outlive it. `step` is an action's name.
  Frame(const Journal& journal, Kind kind, Frame* parent, std::string_view step = {});
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame();

  /// The innermost action around it, on any thread.
  [[nodiscard]] const Frame* action() const { return action_; }
  /// The innermost action or loop around it: what would be run again after an exception.
  [[nodiscard]] Frame* retried() const { return retried_; }
  /// The branch whose own code this is, outside any action.
  [[nodiscard]] const Frame* branch() const { return branch_; }
  /// Whether its thread keeps the run from being quiet, unless it is blocked in a wait.
  [[nodiscard]] bool is_busy() const { return busy_; }
  /// Whether there is a branch around it.
  [[nodiscard]] bool is_parallel() const { return parallel_; }
  [[nodiscard]] std::string_view step() const { return step_; }
  [[nodiscard]] bool is_within(const Frame& other) const;
  /// Whether a sibling of a branch around it has thrown.
  [[nodiscard]] bool is_cancelled() const;

  /// Of an action or a loop: runs on its thread before its end is recorded, and may throw.
  std::function<void()> check_end;

  // The journal's lock guards these.

  /// Of an action or a loop: the names that a retry would use again.
  std::vector<std::string> claims;
  /// The order of the latest checkpoint that a loop around it was restored from.
  std::uint64_t restored_from = 0;
  /// Of a branch: set once one of its group has thrown.
  const bool* group_failed = nullptr;
  /// Of a branch. It gets to start its first action even if a sibling was quicker to throw.
  bool has_acted = false;

 private:
  const Journal& journal_;
  Frame* const parent_;
  Frame* const below_;  ///< On this thread.
  const std::string_view step_;
  const Frame* action_ = nullptr;
  Frame* retried_ = nullptr;
  const Frame* branch_ = nullptr;
  bool busy_ = false;
  bool parallel_ = false;
};

}  // namespace muster::detail
