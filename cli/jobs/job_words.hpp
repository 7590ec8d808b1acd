#pragma once

// How a new job is spelled on the command line and to the server, by every command that makes one.

#include <string>

#include "client/connection.hpp"
#include "runtime/model/job.hpp"

namespace muster::cli {

/// An operand as it is, or standard input for "-".
std::string read_operand(const std::string& operand);

/// Throws a `UsageError` if no server would take a job with these options.
void check_job(const std::string& queue, const runtime::JobOptions& options);

void append(Words& words, const Words& more);
void append_options(Words& words, const runtime::JobOptions& options);

}  // namespace muster::cli
