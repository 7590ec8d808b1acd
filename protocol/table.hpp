#pragma once

// The table of all operations, as the RESP commands that they make up.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/spec.hpp"

namespace muster::protocol {

/// The operations of one file of operations/.
struct Group {
  std::string_view name;
  std::span<const AnySpec* const> specs;
};

extern const Group job_operations, lease_operations, journal_operations, step_operations,
    stream_operations, actor_operations, queue_operations, topic_operations, cron_operations,
    inspection_operations, census_operations, connection_operations, node_operations,
    worker_operations;

struct CommandInfo {
  std::string_view name;
  std::string_view group;
  std::string_view summary;
  std::string usage;
  std::size_t least_arguments = 0;
  std::size_t most_arguments = 0;
  std::vector<const AnySpec*> specs;
};

std::span<const CommandInfo> commands();

/// Ignores case. Returns null for an unknown name.
const CommandInfo* find_command(std::string_view name);

}  // namespace muster::protocol
