#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/model/time.hpp"

namespace muster::cli {

/// Writes to standard output, unbuffered. Throws `Failure` if it cannot, so that output which was
/// lost to a full disk or a closed pipe is never taken for a success.
void print(std::string_view bytes);

/// Writes "muster: MESSAGE" as a line of standard error.
void complain(std::string_view message);

bool output_is_terminal();

/// Whether `stream` is a terminal that can move its cursor, and this process is in its foreground.
bool can_draw_on(int stream);

struct ScreenSize {
  std::size_t rows = 24;
  std::size_t columns = 80;
};
ScreenSize screen_size(int stream);

/// Draws a line on standard error over the last such line. `print` and `complain` erase it.
void show_status_line(std::string_view text);
void erase_status_line();

/// The start of `text`, which must be safe for a terminal, that takes at most so many columns.
std::string_view fit(std::string_view text, std::size_t columns);

/// "45s", "3m 20s" or "26h 5m".
std::string rough_duration(std::chrono::seconds duration);
/// "250ms" or "1.5s", and from a minute on as above.
std::string rough_millis(runtime::Millis duration);
/// In UTC, to the second.
std::string rough_time(runtime::WallTime time);

/// A user's bytes, escaped like `runtime::printable` but whole, and with their line breaks.
std::string printable_lines(std::string_view bytes);

/// The start of a body or the like, for a cell.
std::string payload_text(const std::string& bytes);
/// Prints a user's bytes exactly, unless it is to a terminal.
void print_payload(const std::string& bytes);

/// Lines up cells, which must be safe for a terminal, in columns.
class Table {
 public:
  /// How much of a long text, such as an error, is worth a cell.
  static constexpr std::size_t cell_bytes = 60;

  void add(std::vector<std::string> row) { rows_.push_back(std::move(row)); }
  /// A label and its value, which may have several lines. It adds nothing for an empty one.
  void add_field(std::string label, std::string_view lines);
  /// Removes the column with that heading, if nothing is under it.
  void drop_if_blank(std::string_view heading);
  [[nodiscard]] std::string render() const;

 private:
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace muster::cli
