#pragma once

#include <vector>

#include "runtime/model/command.hpp"

namespace muster::fuzz {

/// The jobs that exist, and the leases on them.
struct Known {
  std::vector<runtime::JobId> ids;
  std::vector<runtime::JobRef> tokens;
};

/// No script can guess an id. So one without a nonce stands for the job that its number picks, and
/// its fence counts back from that job's. Returns the shard of the command's first id or name.
runtime::ShardId bind_jobs(runtime::Command& command, const Known& known, runtime::ShardId shards);

}  // namespace muster::fuzz
