#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace muster::cli {

/// Some of the lines of a job file, as ranges. A range runs on across blank lines.
class LineSet {
 public:
  /// Adds the line that holds the file's `job`th job. Jobs must come in order.
  void add(std::size_t job, std::size_t line) {
    if (ranges_.empty() || job != last_job_ + 1) ranges_.push_back({line, line});
    ranges_.back().last = line;
    last_job_ = job;
    ++size_;
  }

  [[nodiscard]] bool empty() const { return ranges_.empty(); }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// "none", "line 4" or "lines 1-3, 7".
  [[nodiscard]] std::string describe() const {
    if (ranges_.empty()) return "none";
    std::string text = ranges_.front().first == ranges_.back().last ? "line " : "lines ";
    for (const Range& range : ranges_) {
      if (&range != &ranges_.front()) text += ", ";
      text += std::to_string(range.first);
      if (range.last != range.first) text += '-' + std::to_string(range.last);
    }
    return text;
  }

 private:
  struct Range {
    std::size_t first;
    std::size_t last;
  };

  std::vector<Range> ranges_;
  std::size_t last_job_ = 0;
  std::size_t size_ = 0;
};

}  // namespace muster::cli
