#pragma once

#include <sys/types.h>

#include <array>
#include <string>
#include <vector>

#include "supervisors/process/protocol.hpp"

namespace muster::supervisors {

struct SpawnRequest {
  /// Looked up in PATH unless it contains a '/'.
  std::string program;
  std::vector<std::string> argv;
  /// NAME=VALUE, on top of this process's environment.
  std::vector<std::string> variables;
  /// What become its descriptors 0 to 3, all of them above 3 here. For -1, the first three are
  /// /dev/null and the last is closed, like every descriptor after it.
  std::array<int, protocol::descriptor_count> descriptors{-1, -1, -1, -1};
  /// It always leads a process group. With this it also leads a session, and has no terminal.
  bool new_session = false;
};

struct Spawned {
  pid_t pid = 0;
  std::error_code error;
};

/// Executes a program with no signal blocked or ignored. It is safe in a threaded process.
[[nodiscard]] Spawned spawn(SpawnRequest request);

}  // namespace muster::supervisors
