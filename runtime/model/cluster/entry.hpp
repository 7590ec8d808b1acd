#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/model/cluster/level.hpp"
#include "runtime/model/cron/cron.hpp"
#include "runtime/model/id.hpp"
#include "runtime/model/time.hpp"

namespace muster::runtime {

/// Names one router's conversation with one shard. It is drawn at random.
enum class SessionId : std::uint64_t {};

/// Commands from one session. However often it is logged, it is applied once, and only right after
/// the batch before it.
struct Batch {
  SessionId session{};
  std::uint64_t number = 0;     ///< From 1.
  std::uint64_t confirmed = 0;  ///< The router has the replies up to this batch: forget them.
  std::string commands;         ///< An encoded `std::vector<Command>`.
};

/// Another shard has this shard's letters up to `number`.
struct Receipt {
  ShardId from = 0;
  std::uint64_t number = 0;
};

/// What a leader puts in the log. It holds all that `apply` may know of the world outside. With no
/// batches it is a tick, which only fires the timers that are due.
struct Entry {
  LogTime time;
  std::uint64_t seed = 0;
  bool low_on_space = false;  ///< The leader's disk is nearly full: refuse new jobs.
  std::vector<Batch> batches;
  std::vector<Receipt> receipts;
  std::vector<CronPlan> plans;
  FeatureLevel level = first_level;  ///< The cluster's, as far as the leader knows.
};

}  // namespace muster::runtime
