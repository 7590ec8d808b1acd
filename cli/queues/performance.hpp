#pragma once

// How a queue's jobs have fared lately, as `top` and `queue show` give it.

#include <fmt/core.h>

#include <optional>
#include <string>

#include "protocol/operations/census.hpp"

namespace muster::cli {

/// Of the attempts that have ended, if any has.
inline std::optional<double> failure_percent(const protocol::Performance& lately) {
  const std::uint64_t ended = lately.failures + lately.successes;
  if (ended == 0) return std::nullopt;
  return 100 * static_cast<double>(lately.failures) / static_cast<double>(ended);
}

/// Members of a JSON object, named as in QTOP. They are null for a queue that was not ranked.
inline std::string performance_members(const std::optional<protocol::RankedQueue>& ranked) {
  const protocol::RankedQueue queue = ranked.value_or(protocol::RankedQueue{});
  const protocol::Performance& lately = queue.lately;
  const auto time = [](std::optional<runtime::Millis> value) {
    return value ? std::to_string(value->count()) : "null";
  };
  const auto count = [&](std::uint64_t value) { return ranked ? std::to_string(value) : "null"; };
  return fmt::format(R"("wait-p50-ms":{},"wait-p95-ms":{},"run-p50-ms":{},"run-p95-ms":{},)"
                     R"("successes":{},"failures":{},"workers":{},"slots":{})",
                     time(lately.wait_p50), time(lately.wait_p95), time(lately.run_p50),
                     time(lately.run_p95), count(lately.successes), count(lately.failures),
                     count(queue.workers), count(queue.slots));
}

}  // namespace muster::cli
