#pragma once

#include <cstdint>
#include <functional>

#include "cli/connect.hpp"
#include "protocol/operations/jobs.hpp"

namespace muster::cli {

/// Runs `act`, one request that works through a queue's `jobs`, and returns its count. There may be
/// millions, so it is given a long wait, and a terminal shows its progress.
std::uint64_t await_bulk(const ClientOptions& options, const char* label,
                         const protocol::JobsOfQueue& jobs,
                         const std::function<std::uint64_t(const client::Wait&)>& act);

}  // namespace muster::cli
