#pragma once

#include <sys/stat.h>

#include <string>
#include <system_error>

#include "muster/supervisors/keeper.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"
#include "supervisors/process/pipe.hpp"

namespace muster::cli {

/// It is the same for both ends of a pipe, in any process.
inline std::uint64_t inode_of(const supervisors::Descriptor& pipe) {
  struct stat status {};
  return fstat(pipe.get(), &status) == 0 ? status.st_ino : 0;
}

/// What a user's command writes: its output, which becomes a result, and the end of its standard
/// error, which explains a failure.
class CommandOutput {
 public:
  CommandOutput() {
    for (supervisors::Pipe* pipe : {&output, &errors}) {
      if (const auto error = pipe->open(supervisors::Pipe::Flow::from_child))
        throw std::system_error{error};
    }
  }

  /// Says whether anything had come. Nothing more is read once there is too much.
  bool read_output() { return !overflowed() && output.read_into(result); }
  [[nodiscard]] bool overflowed() const { return result.size() > runtime::limits::body_bytes; }

  /// Returns what had come.
  std::string read_errors() {
    std::string piece;
    errors.read_into(piece);
    keep_errors(piece);
    return piece;
  }

  /// For what has come by another way than the pipe.
  void keep_errors(std::string_view piece) {
    error_tail_ += piece;
    if (error_tail_.size() > kept_error_bytes) {
      const std::size_t excess = error_tail_.size() - kept_error_bytes;
      error_tail_.replace(0, runtime::clip(error_tail_, excess).size(), "...");
    }
  }

  /// Such as "exit code 3: no such order".
  [[nodiscard]] std::string explain(const supervisors::ProcessExit& exit) const {
    const std::string tail = error_tail_.substr(0, error_tail_.find_last_not_of(" \t\r\n") + 1);
    return exit.describe() + (tail.empty() ? "" : ": ") + tail;
  }

  supervisors::Pipe output;
  supervisors::Pipe errors;
  std::string result;

 private:
  static constexpr std::size_t kept_error_bytes = 4 << 10;

  std::string error_tail_;
};

}  // namespace muster::cli
