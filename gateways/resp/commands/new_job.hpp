#pragma once

// How a new job is spelled, by every command that makes one.

#include "gateways/resp/arguments.hpp"
#include "runtime/model/job.hpp"

namespace muster::resp {

/// Reads `queue body`.
runtime::NewJob read_new_job(Arguments& arguments);

/// Reads one option, or returns false if the next argument is none of a job's.
bool accept_job_option(Arguments& arguments, runtime::JobOptions& options);

}  // namespace muster::resp
