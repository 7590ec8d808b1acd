#pragma once

// What holds for a worker's command, whether it runs for one job or is kept.

#include <stop_token>
#include <string>

#include "muster/supervisors/keeper.hpp"

namespace muster::cli {

/// Throws a `Failure` unless `program` names an executable file, by its path or through PATH.
void require_program(const std::string& program);
std::string cannot_run(const std::string& program, const std::string& cause);

bool was_told_to_stop(const supervisors::ProcessExit& exit);
/// Whether a service manager has signalled all of the worker's processes at once. It may wait a
/// moment for the worker's own signal.
bool was_stopped_with_worker(const supervisors::ProcessExit& exit, const std::stop_token& draining);

}  // namespace muster::cli
