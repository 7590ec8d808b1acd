#include "cli/input/lines.hpp"

#include <fmt/core.h>

#include <utility>

#include "cli/failure.hpp"

namespace muster::cli {

std::optional<std::vector<std::string>> Lines::next() {
  constexpr std::size_t most_lines = 1'000;
  for (std::size_t searched = 0; pending_.find('\n', searched) == pending_.npos;) {
    require_length(pending_.size());
    searched = pending_.size();
    ended_ = ended_ || !input_.read(pending_);
    if (ended_ && pending_.empty()) return std::nullopt;
    if (ended_) pending_ += '\n';
  }
  if (const auto encoding = std::exchange(begun_, true) ? std::nullopt : wide_encoding(pending_))
    throw Failure{fmt::format("{} is in {}; save it as UTF-8", input_.name(), *encoding)};
  std::vector<std::string> lines;
  std::size_t start = 0;
  for (std::size_t end = pending_.find('\n'); end != pending_.npos && lines.size() < most_lines;
       end = pending_.find('\n', start)) {
    require_length(end - start);
    std::string_view line = std::string_view{pending_}.substr(start, end - start);
    if (line.ends_with('\r')) line.remove_suffix(1);
    lines.emplace_back(without_bom(line));
    start = end + 1;
  }
  pending_.erase(0, start);
  return lines;
}

void Lines::require_length(std::size_t bytes) const {
  if (bytes <= longest_) return;
  throw Failure{
      fmt::format("a line of {} is longer than the limit of {} bytes", input_.name(), longest_)};
}

}  // namespace muster::cli
