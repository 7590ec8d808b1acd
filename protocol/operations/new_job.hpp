#pragma once

// The parameters of a new job, for every operation that makes one. The command line's flags,
// `muster export`, the outbox's options and the clients' option types come from them too.

#include <string>

#include "protocol/parameters.hpp"
#include "runtime/model/job.hpp"

namespace muster::protocol {

/// `queue body`.
void queue_and_body(Parameters& in, runtime::NewJob& job);

/// All of a job's options, which are the next two together.
void job_options(Parameters& in, runtime::JobOptions& options);
void attempt_options(Parameters& in, runtime::JobOptions& options);
void scheduling_options(Parameters& in, runtime::JobOptions& options);

/// Such as "lease=30s,attempts=3": the options that SHOW's other fields round, mix with the
/// queue's settings, or leave out.
std::string own_options(const runtime::JobOptions& options);

}  // namespace muster::protocol
