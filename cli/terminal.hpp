#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace muster::cli {

/// Writes to standard output, unbuffered. Throws `Failure` if it cannot, so that output which was
/// lost to a full disk or a closed pipe is never taken for a success.
void print(std::string_view bytes);

/// Writes "muster: MESSAGE" as a line of standard error.
void complain(std::string_view message);

bool output_is_terminal();

/// A user's bytes, escaped like `runtime::printable` but whole, and with their line breaks.
std::string printable_lines(std::string_view bytes);

/// Lines up cells, which must be safe for a terminal, in columns.
class Table {
 public:
  void add(std::vector<std::string> row) { rows_.push_back(std::move(row)); }
  [[nodiscard]] std::string render() const;

 private:
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace muster::cli
