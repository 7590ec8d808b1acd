#pragma once

// How a new job is spelled on the command line and to the server, by every command that makes one.

#include <string>

#include "cli/input/input.hpp"
#include "cli/jobs/job_options.hpp"
#include "client/connection.hpp"
#include "runtime/model/job.hpp"

namespace muster::cli {

void append(Words& words, const Words& more);
void append_options(Words& words, const runtime::JobOptions& options);

}  // namespace muster::cli
