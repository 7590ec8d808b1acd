#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/input/input.hpp"

namespace muster::cli {

/// The lines of an input in UTF-8, as they come, without byte order marks. Each ends at LF, CRLF or
/// CR. Every fault is thrown as a `Failure`.
class Lines {
 public:
  /// `noun` is what a line is to the user, should one be too long.
  Lines(const std::string& path, std::size_t longest, const char* noun)
      : input_(path), longest_(longest), noun_(noun) {}

  /// Nothing at the end. The text is valid until the next call.
  std::optional<std::string_view> next();
  /// Up to 1,000, and none only at the end. It blocks only while it has none.
  std::vector<std::string> next_batch();
  /// Of the latest line, from 1.
  [[nodiscard]] std::size_t number() const { return number_; }
  [[nodiscard]] const std::string& name() const { return input_.name(); }

  /// Call it first to allow `rewind`, for which a pipe is held in memory. Returns the input's size.
  std::size_t keep(std::size_t most_pipe_bytes);
  void rewind();

 private:
  /// What is read and not yet taken, from the start of a line.
  std::string_view unread();
  bool read_more();

  Input input_;
  const std::size_t longest_;
  const char* const noun_;
  std::string buffer_;
  std::size_t taken_ = 0;  ///< Of the buffer.
  std::size_t number_ = 0;
  bool after_cr_ = false;  ///< So an LF that comes next ends no line.
  bool ended_ = false;
};

}  // namespace muster::cli
