#pragma once

// The limits and the vocabulary of schedules.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/model/cron/cron.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"

namespace muster::runtime {

namespace limits {
inline constexpr std::uint64_t schedules = 10'000;      ///< On one shard.
inline constexpr std::uint64_t caught_up = 1'000;       ///< The latest times, under CATCHUP all.
inline constexpr std::uint32_t coming_times = 1'000;    ///< That one question may ask for.
inline constexpr std::size_t listed_body_bytes = 1024;  ///< Of a schedule's body.
}  // namespace limits

/// The job that each time adds. Those that must not overlap share a UNIQUE name.
inline NewJob job_of(Schedule schedule) {
  if (schedule.overlap == Overlap::skip) {
    const std::string marked = "cron:" + schedule.name;
    schedule.job.options.scheduling.edit().unique =
        marked.size() <= limits::name_bytes ? marked : schedule.name;
  }
  return std::move(schedule.job);
}

/// How a job's history names the schedule that has added it.
inline std::string cause_of(const Schedule& schedule) {
  return "schedule '" + printable(schedule.name, 100) + "'";
}

constexpr std::string_view name(Overlap overlap) {
  return overlap == Overlap::skip ? "skip" : "allow";
}

constexpr std::string_view name(CatchUp catch_up) {
  if (catch_up == CatchUp::last) return "last";
  return catch_up == CatchUp::none ? "none" : "all";
}

inline std::optional<Overlap> parse_overlap(std::string_view text) {
  for (const Overlap each : {Overlap::allow, Overlap::skip}) {
    if (equal_ignoring_case(text, name(each))) return each;
  }
  return std::nullopt;
}

inline std::optional<CatchUp> parse_catch_up(std::string_view text) {
  for (const CatchUp each : {CatchUp::last, CatchUp::none, CatchUp::all}) {
    if (equal_ignoring_case(text, name(each))) return each;
  }
  return std::nullopt;
}

}  // namespace muster::runtime
