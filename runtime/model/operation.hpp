#pragma once

#include <optional>
#include <variant>

#include "runtime/model/command.hpp"
#include "runtime/model/query.hpp"

namespace muster::runtime {

/// Leases jobs, waiting for one if need be. The longest-waiting fetch is served first. One that
/// had to wait and is not fenced gets a single job, as in Disque. -> Leased
struct Fetch {
  Lease lease;
  std::optional<Millis> wait;  ///< Unset means for ever; zero means not at all.
  bool match = false;          ///< Read the queues as globs, which also cover queues made later.
};

/// Waits for a job to finish. -> JobInfo; Nothing once the wait is over; NOJOB
struct AwaitJob {
  JobId id;
  std::optional<Millis> wait;  ///< Unset means for ever; zero means not at all.
};

/// Takes one action on each job that a scan of one queue finds, in slices. -> Count
struct ActOnJobs {
  ScanJobs scan;
  Bulk::Action action{};
  std::uint64_t count = UINT64_MAX;
};

/// Whatever a client can ask for.
using Operation =
    std::variant<Command, Query, Fetch, AwaitJob, ActOnJobs, TopicFetch, FollowStream>;

/// What a router refuses it for, whatever the state.
[[nodiscard]] inline std::optional<Error> mistake_in(const Operation& operation) {
  if (const auto* command = std::get_if<Command>(&operation)) return check(*command);
  const auto* fetch = std::get_if<Fetch>(&operation);
  return fetch != nullptr ? check(fetch->lease) : std::nullopt;
}

}  // namespace muster::runtime
