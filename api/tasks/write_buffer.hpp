#pragma once

#include <cstdint>
#include <vector>

#include "runtime/model/tasks/journal.hpp"

namespace muster::detail {

/// A run's writes to its streams, until they are stored. It does no I/O, and is not thread-safe.
///
/// A write outside any action is made again by each replay. It carries its position among the
/// run's answers, which is the same each time, so that the shard can drop the repeat.
class WriteBuffer {
 public:
  /// Earlier runs have stored all their writes that came before the answer of this order.
  void skip_before(std::uint64_t order) { written_ = order; }
  /// The handler has been given an answer, outside any action.
  void note_answer(std::uint64_t order);
  void add(runtime::Exchange::Write write, bool positioned);

  /// The oldest, as many as one exchange takes. They stay until `drop`.
  [[nodiscard]] std::vector<runtime::Exchange::Write> next_batch() const;
  void drop(std::size_t count);

  [[nodiscard]] std::size_t size() const { return writes_.size(); }
  [[nodiscard]] bool empty() const { return writes_.empty(); }
  /// Writers should wait.
  [[nodiscard]] bool is_full() const;
  /// Whether this run or an earlier one has made a write that has a position.
  [[nodiscard]] bool uses_positions() const { return positioned_ || written_ > 0; }

 private:
  std::vector<runtime::Exchange::Write> writes_;
  std::size_t bytes_ = 0;
  runtime::WritePosition position_;
  std::uint64_t written_ = 0;
  bool positioned_ = false;
};

}  // namespace muster::detail
