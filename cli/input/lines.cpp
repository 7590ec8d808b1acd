#include "cli/input/lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cli/failure.hpp"

namespace muster::cli {
namespace {

constexpr std::size_t bom_bytes = 3;
constexpr std::size_t batch_lines = 1'000;

bool ends_line(char byte) { return byte == '\n' || byte == '\r'; }

}  // namespace

std::optional<std::string_view> Lines::next() {
  std::size_t length = 0;
  do {
    const std::string_view rest = unread();
    length = std::find_if(rest.begin() + length, rest.end(), ends_line) - rest.begin();
  } while (length == unread().size() && length <= longest_ + bom_bytes && read_more());

  const std::string_view rest = unread();
  if (rest.empty()) return std::nullopt;
  if (const auto encoding = ++number_ == 1 ? wide_encoding(rest) : std::nullopt)
    throw Failure{fmt::format("{} is in {}; save it as UTF-8", name(), *encoding)};
  // Files that were joined with `cat` have byte order marks in the middle too.
  const std::string_view line = without_bom(rest.substr(0, length));
  if (line.size() > longest_) {
    throw Failure{fmt::format("{}, line {}: the {} is larger than the limit of {} bytes", name(),
                              number_, noun_, longest_)};
  }
  after_cr_ = rest.substr(length).starts_with('\r');
  taken_ += std::min(rest.size(), length + 1);
  return line;
}

std::vector<std::string> Lines::next_batch() {
  std::vector<std::string> lines;
  while (const auto line = next()) {
    lines.emplace_back(*line);
    if (lines.size() == batch_lines || std::ranges::none_of(unread(), ends_line)) break;
  }
  return lines;
}

std::size_t Lines::keep(std::size_t most_pipe_bytes) {
  if (input_.can_rewind()) return input_.size();
  buffer_ = input_.read_all(most_pipe_bytes);
  ended_ = true;
  return buffer_.size();
}

void Lines::rewind() {
  taken_ = number_ = 0;
  after_cr_ = false;
  if (!input_.can_rewind()) return;
  input_.rewind();
  buffer_.clear();
  ended_ = false;
}

std::string_view Lines::unread() {
  if (taken_ < buffer_.size() && std::exchange(after_cr_, false) && buffer_[taken_] == '\n')
    ++taken_;
  return std::string_view{buffer_}.substr(taken_);
}

bool Lines::read_more() {
  if (ended_) return false;
  buffer_.erase(0, std::exchange(taken_, 0));
  ended_ = !input_.read(buffer_);
  return !ended_;
}

}  // namespace muster::cli
