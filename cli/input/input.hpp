#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "supervisors/process/descriptor.hpp"

namespace muster::cli {

/// A file that the user named, or standard input for "-". Every fault is thrown as a `Failure`
/// that names it.
class Input {
 public:
  explicit Input(const std::string& path);

  /// For messages.
  [[nodiscard]] const std::string& name() const { return name_; }

  /// Appends the next piece to `bytes`. Returns false at the end.
  bool read(std::string& bytes);
  /// All that is left. Refuses more than `limit` bytes, without reading on.
  std::string read_all(std::size_t limit);

  /// False for a pipe or a terminal.
  [[nodiscard]] bool can_rewind() const { return start_ >= 0; }
  void rewind();
  /// Of an input that can rewind, when it was opened.
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  [[noreturn]] void fail() const;

  std::string name_;
  supervisors::Descriptor file_;
  off_t start_ = -1;
  std::size_t size_ = 0;
};

/// An operand as it is, or standard input for "-".
std::string read_operand(const std::string& operand);

/// "UTF-16" or "UTF-32" if a text that begins with `start` is in one of them.
std::optional<std::string_view> wide_encoding(std::string_view start);

/// `text` without the UTF-8 byte order mark that some editors put first.
std::string_view without_bom(std::string_view text);

}  // namespace muster::cli
