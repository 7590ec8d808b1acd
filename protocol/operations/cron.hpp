#pragma once

// The operations on schedules.

#include "protocol/spec.hpp"

namespace muster::protocol {

struct ComingTimes {
  std::string expression;
  std::string zone = runtime::Schedule{}.zone;
  std::optional<runtime::WallTime> after;  ///< Unset means now.
  std::uint32_t count = 1;
};

extern const Spec<runtime::SetSchedule, runtime::Done> set_schedule;
extern const Spec<runtime::DeleteSchedule, runtime::Count> delete_schedule;
/// All of them, by name.
extern const Spec<Empty, std::vector<runtime::ScheduleInfo>> list_schedules;
extern const Spec<ComingTimes, std::vector<runtime::WallTime>> list_cron_times;

void reply_schedule(ReplyVisitor& out, runtime::ScheduleInfo& info);

}  // namespace muster::protocol
