#pragma once

// What every holder of leases needs in order to report on them.

#include <optional>
#include <string>

#include "actors/broker.hpp"
#include "actors/pool/options.hpp"
#include "actors/pool/worker.hpp"
#include "runtime/model/command.hpp"

namespace muster::actors {

/// The command that reports an outcome. It breaks no limit: a result that would becomes a failure.
/// `Suspended` has none.
std::optional<runtime::Command> to_command(const runtime::JobRef& token, Outcome outcome);

/// The plain failure to send, if any, when such a command has been refused, so that its job does
/// not have to lapse.
std::optional<runtime::Command> in_place_of(const runtime::Command& refused,
                                            const runtime::Error& why);

/// What becomes of an attempt that was stopped, whatever its handler says.
Outcome outcome_of(StopReason reason, const PoolOptions& options);

/// Hands back the grants of a fetch whose sender has died, which no handler has seen.
void release_undelivered(Broker& broker, const runtime::Reply& reply);

/// The command should be sent again.
bool is_transient(const runtime::Error& error);
bool is_lease_gone(const runtime::Error& error);

/// `job` starts the line.
void log_accepted(const std::string& job, const runtime::Command& command,
                  const runtime::Reply& reply);

/// "HOST:PID/POOL", for the histories of jobs.
std::string name_of_worker(const std::string& pool);
std::string name_of_host();

}  // namespace muster::actors
