#pragma once

// The Raft logs of all shards, in one series of files, so that one write and one sync serve them
// all. A segment that is no longer needed is written over, which syncs faster than a new file.
//
// A quiet shard's few entries would keep their segment, and all after it, for ever. So once most
// of the log is dead, each write also takes some entries out of the oldest segment.

#include <filesystem>
#include <memory>

#include "runtime/replication/replica/log_store.hpp"
#include "runtime/storage/storage.hpp"

namespace muster::runtime {

/// A write that is larger than `segment_bytes` has a segment to itself.
std::unique_ptr<LogStore> open_segmented_log(const std::filesystem::path& folder, NodeId owner,
                                             Opening opening, std::size_t segment_bytes = 8 << 20);

}  // namespace muster::runtime
