#pragma once

#include <sys/types.h>

#include <array>
#include <csignal>
#include <string>
#include <vector>

#include "supervisors/process/protocol.hpp"

namespace muster::supervisors {

/// How far a child is set apart from this process.
enum class Isolation : std::uint8_t {
  /// As a shell runs a command. It has this process's group, its other descriptors and the signals
  /// that it ignores, except SIGPIPE, which a program ignores only for its own sake.
  none,
  group,   ///< It leads a process group, ignores no signal, and has only the descriptors given.
  session  ///< It also leads a session, and so has no terminal.
};

struct SpawnRequest {
  /// Looked up in PATH unless it contains a '/'.
  std::string program;
  std::vector<std::string> argv;
  /// NAME=VALUE, on top of this process's environment.
  std::vector<std::string> variables;
  /// What become its descriptors 0 to 3, all of them above 3 here. For -1, an isolated child has
  /// /dev/null as one of the first three, and the last closed.
  std::array<int, protocol::descriptor_count> descriptors{-1, -1, -1, -1};
  Isolation isolation = Isolation::group;
  sigset_t blocked{};
};

struct Spawned {
  pid_t pid = 0;
  std::error_code error;
};

/// Starts a program as a child. It is safe in a threaded process.
[[nodiscard]] Spawned spawn(SpawnRequest request);

/// The words that this process was started with, its own name first.
[[nodiscard]] std::vector<std::string> own_argv();
/// The words as `exec` takes them.
[[nodiscard]] std::vector<char*> pointers_to(std::vector<std::string>& words);

}  // namespace muster::supervisors
