#pragma once

// A worker's operations: take a job, keep it, and say how it went.

#include "protocol/operations/jobs.hpp"
#include "protocol/spec.hpp"

namespace muster::protocol {

struct LeaseJobs {
  /// A `wait` of zero also needs `no_hang`. Tokens come only if the lease is fenced.
  runtime::Fetch fetch{.lease = {.fenced = false}};
  bool no_hang = false;
  bool with_counters = false;
  bool with_details = false;
  bool with_follows = false;  ///< RUN is given, if only as 1.
  /// HTTP runs these just before, as RESP's pipelines can, and tells what has become of each.
  std::vector<runtime::Finish> finishes;
  std::vector<IdOrRefusal> finished;

  [[nodiscard]] bool takes_runs() const { return with_follows || fetch.lease.with_state->run > 1; }
};

/// The tokens are text, since a bad one is answered by itself and costs the others nothing.
struct RenewLeases {
  std::vector<std::string> tokens;
};

struct Renewal {
  std::optional<runtime::Error> error;
  runtime::Millis left{0};
};

extern const Spec<LeaseJobs, runtime::Leased> lease_jobs;
extern const Spec<runtime::Finish, runtime::Done> finish_job;
extern const Spec<std::vector<runtime::Finish>, std::vector<IdOrRefusal>> finish_jobs;
extern const Spec<RenewLeases, std::vector<Renewal>> renew_leases;
/// What is left comes in whole seconds.
extern const Spec<runtime::Heartbeat, runtime::Renewed> extend_lease;
extern const Spec<runtime::Fail, runtime::Status> fail_job;
extern const Spec<runtime::Release, runtime::Done> release_job;

}  // namespace muster::protocol
