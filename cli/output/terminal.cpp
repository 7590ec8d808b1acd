#include "cli/output/terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "cli/daemon.hpp"
#include "cli/failure.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

std::atomic<bool> has_status_line = false;

/// The columns that text takes on a terminal, where some characters are wide. fmt knows which, but
/// tells it only by how much it pads.
std::size_t width(std::string_view text) {
  const std::size_t wider = 2 * text.size() + 1;
  const std::size_t padding = fmt::formatted_size("{:<{}}", text, wider) - text.size();
  return wider - padding;
}

}  // namespace

void print(std::string_view bytes) {
  if (bytes.empty()) return;
  if (has_status_line && output_is_terminal()) erase_status_line();
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() ||
      std::fflush(stdout) != 0) {
    throw Failure{"cannot write the output: " + std::generic_category().message(errno)};
  }
}

void complain(std::string_view message) {
  erase_status_line();
  const std::string line = fmt::format("muster: {}\n", message);
  if (!append_to_log(line)) std::fputs(line.c_str(), stderr);
}

bool output_is_terminal() { return isatty(STDOUT_FILENO) == 1; }

bool can_draw_on(int stream) {
  const char* const kind = std::getenv("TERM");
  if (isatty(stream) != 1 || (kind != nullptr && kind == std::string_view{"dumb"})) return false;
  const pid_t foreground = tcgetpgrp(stream);
  return foreground <= 0 || foreground == getpgrp();
}

ScreenSize screen_size(int stream) {
  winsize size{};
  if (ioctl(stream, TIOCGWINSZ, &size) != 0 || size.ws_row == 0 || size.ws_col == 0) return {};
  return {size.ws_row, size.ws_col};
}

void show_status_line(std::string_view text) {
  // A line that wrapped could not be drawn over.
  const std::string_view shown = fit(text, screen_size(STDERR_FILENO).columns - 1);
  std::fputs(fmt::format("\r{}\033[K", shown).c_str(), stderr);
  has_status_line = true;
}

void erase_status_line() {
  if (has_status_line.exchange(false)) std::fputs("\r\033[K", stderr);
}

std::string_view fit(std::string_view text, std::size_t columns) {
  constexpr std::size_t longest_character = 4;
  text = runtime::clip(text, columns * longest_character);
  while (width(text) > columns) text = runtime::clip(text, text.size() - 1);
  return text;
}

std::string rough_duration(std::chrono::seconds duration) {
  const auto seconds = duration.count();
  if (seconds < 60) return fmt::format("{}s", seconds);
  if (seconds < 3600) return fmt::format("{}m {}s", seconds / 60, seconds % 60);
  return fmt::format("{}h {}m", seconds / 3600, seconds / 60 % 60);
}

std::string rough_millis(runtime::Millis duration) {
  using namespace std::chrono;
  if (duration < 1s) return fmt::format("{}ms", duration.count());
  if (duration < 1min) return fmt::format("{:.1f}s", static_cast<double>(duration.count()) / 1000);
  return rough_duration(floor<seconds>(duration));
}

std::string rough_time(runtime::WallTime time) {
  return runtime::format_time(std::chrono::floor<std::chrono::seconds>(time));
}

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

std::string payload_text(const std::string& bytes) {
  constexpr std::size_t shown_bytes = 1'000;
  std::string shown = runtime::printable(bytes, shown_bytes);
  if (bytes.size() <= shown_bytes) return shown;
  return fmt::format("{} ({} bytes; --json has them all)", shown, bytes.size());
}

void print_payload(const std::string& bytes) {
  if (!output_is_terminal()) return print(bytes);
  print(printable_lines(bytes) + (bytes.ends_with('\n') ? "" : "\n"));
}

void Table::add_field(std::string label, std::string_view lines) {
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    add({std::exchange(label, ""), std::string{line}});
    lines.remove_prefix(std::min(lines.size(), line.size() + 1));
  }
}

void Table::drop_if_blank(std::string_view heading) {
  const auto column = std::ranges::find(rows_.front(), heading) - rows_.front().begin();
  const auto is_blank = [column](const auto& row) { return row.at(column).empty(); };
  if (!std::all_of(rows_.begin() + 1, rows_.end(), is_blank)) return;
  for (auto& row : rows_) row.erase(row.begin() + column);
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
