#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "runtime/model/id.hpp"

namespace muster::runtime {

using LogIndex = std::uint64_t;
using Term = std::uint64_t;

struct Server {
  NodeId id = 0;
  bool voter = false;

  bool operator==(const Server&) const = default;
};

/// The servers of a Raft group, from the log entry at `index` on.
struct Configuration {
  std::vector<Server> servers;
  LogIndex index = 0;

  [[nodiscard]] const Server* find(NodeId id) const;
  [[nodiscard]] bool votes(NodeId id) const { return find(id) != nullptr && find(id)->voter; }
  [[nodiscard]] std::size_t voters() const;
};

struct LogEntry {
  enum class Kind : std::uint8_t {
    commands,       ///< `data` is an encoded `Entry`.
    barrier,        ///< No data.
    configuration,  ///< `data` is an encoded `std::vector<Server>`.
  };

  Term term = 0;
  Kind kind{};
  std::string data;
};
using SharedEntry = std::shared_ptr<const LogEntry>;

/// What a replica must remember beside its entries. Stored entries outside its range do not count.
struct LogHead {
  Term term = 0;
  NodeId voted_for = 0;
  LogIndex first = 1;
  LogIndex last = 0;
};

struct LogWrite {
  ShardId shard = 0;
  std::uint64_t serial = 0;
  LogHead head;
  std::vector<SharedEntry> entries;  ///< They end at `head.last`.
  bool cut = false;                  ///< `head.first` has moved: free what is below it.
};

/// The Raft logs of all of a node's shards. Reads may run beside a write. Any call may throw
/// `StorageFault`.
class LogStore {
 public:
  virtual ~LogStore() = default;

  /// Stores all of them or none, and returns once they are synced.
  virtual void write(const std::vector<LogWrite>& writes) = 0;
  virtual LogHead head(ShardId shard) = 0;
  /// The entry must be in the head's range.
  virtual SharedEntry read(ShardId shard, LogIndex index) = 0;
  /// Whether the disk is so full that only the finishing of jobs should go on.
  virtual bool low_on_space() = 0;
  /// Frees some of the space that later writes would, and returns whether there may be more.
  virtual bool tidy() { return false; }
};

/// The first write of each shard of a new cluster, whose one voter is its founder.
std::vector<LogWrite> founding_writes(NodeId founder, ShardId shards);

}  // namespace muster::runtime
