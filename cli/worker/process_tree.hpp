#pragma once

#include <sys/types.h>

#include <cstdint>
#include <vector>

namespace muster::cli {

/// The processes of a job's command, with the orphans that its keeper has adopted.
struct ProcessTree {
  pid_t command = 0;
  std::uint64_t body_inode = 0;  ///< Of the pipe that is the command's standard input.

  /// Whether it can do nothing until one of the `blocked` processes goes on. That is taken to be so
  /// if all sleep, and each of the others has a child or stands behind another in a pipeline.
  [[nodiscard]] bool waits_for(const std::vector<pid_t>& blocked) const;
};

}  // namespace muster::cli
