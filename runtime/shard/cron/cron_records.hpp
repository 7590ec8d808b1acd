#pragma once

// The row of a schedule. It is stored as declared here: see encoding.hpp before changing a field.

#include <cstdint>
#include <optional>
#include <string>

#include "runtime/model/cron/cron.hpp"
#include "runtime/shard/records.hpp"

namespace muster::runtime {

struct ScheduleRecord {
  std::uint64_t number = 0;
  std::uint64_t version = 0;  ///< New with every change that a plan depends on.
  Schedule schedule;          ///< Without its body.
  Payload body;
  std::uint64_t body_bytes = 0;
  std::uint32_t origin = 0;
  WallTime covered;  ///< As in `CronPlan`, as is the next.
  WallTime due;
  /// When it was last set or planned. If the clocks have moved on unequally since, the wall
  /// clock has been stepped.
  LogTime planned;
  std::optional<WallTime> last;
  CronTally tally;
  std::string error;
  Since<3, bool> paused;
};

}  // namespace muster::runtime
