#pragma once

#include <deque>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace muster::runtime {

struct Change {
  std::string_view key;
  std::optional<std::string_view> value;  ///< None if the row is erased.
};

/// The rows of one commit. Of several changes to one row, the last counts.
class Changes {
 public:
  void add(std::string_view key, std::optional<std::string_view> value);
  /// Copies no value.
  void adopt(std::string_view key, std::string&& value);
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  /// Leaves one change for each row, in the order of their keys. Then any thread may read them.
  void sort();
  /// Those from that key on.
  [[nodiscard]] std::span<const Change> from(std::string_view key) const;

 private:
  std::string_view keep(std::string_view bytes);

  std::pmr::monotonic_buffer_resource memory_;
  std::deque<std::string> adopted_;
  std::vector<Change> changes_;
  std::size_t bytes_ = 0;
};

/// The latest first.
using Commits = std::vector<std::shared_ptr<const Changes>>;

}  // namespace muster::runtime
