#pragma once

// JSON for the commands that still get their replies untyped.

#include "cli/output/json.hpp"
#include "client/answer.hpp"

namespace muster::cli {

/// From a reply to SHOW.
std::string json_job(const Answer& job);
/// From an item of the reply to JOIN.
std::string json_child(const Answer& child);

}  // namespace muster::cli
