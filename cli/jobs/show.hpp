#pragma once

#include <string>
#include <vector>

#include "protocol/operations/inspection.hpp"

namespace muster::cli {

/// A table with a row for each job.
std::string jobs_text(const std::vector<protocol::JobReport>& reports, bool with_queues = false);

}  // namespace muster::cli
