#include "cli/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "cli/failure.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

/// The columns that text takes on a terminal, where some characters are wide.
std::size_t width(const std::string& text) {
  const std::size_t wider = 2 * text.size() + 1;
  const std::size_t padding = fmt::formatted_size("{:<{}}", text, wider) - text.size();
  return wider - padding;
}

}  // namespace

void print(std::string_view bytes) {
  if (bytes.empty()) return;
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() ||
      std::fflush(stdout) != 0) {
    throw Failure{"cannot write the output: " + std::generic_category().message(errno)};
  }
}

void complain(std::string_view message) {
  std::fputs(fmt::format("muster: {}\n", message).c_str(), stderr);
}

bool output_is_terminal() { return isatty(STDOUT_FILENO) == 1; }

std::string printable_lines(std::string_view bytes) {
  std::string text;
  for (;;) {
    const std::size_t end = bytes.find('\n');
    text += runtime::printable(bytes.substr(0, end), bytes.size());
    if (end == bytes.npos) return text;
    text += '\n';
    bytes.remove_prefix(end + 1);
  }
}

std::string Table::render() const {
  std::vector<std::size_t> widths;
  for (const auto& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width(row[i]));
  }
  std::string text;
  for (const auto& row : rows_) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) line += fmt::format("{:<{}}  ", row[i], widths[i]);
    text.append(line, 0, line.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

}  // namespace muster::cli
