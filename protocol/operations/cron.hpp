#pragma once

// The operations on schedules.

#include "protocol/operations/new_job.hpp"
#include "protocol/spec.hpp"

namespace muster::protocol {

struct ComingTimes {
  std::string expression;
  std::string zone = runtime::Schedule{}.zone;
  std::optional<runtime::WallTime> after;  ///< Unset means now.
  std::uint32_t count = 1;
};

/// The wire has its job's options only as `options`.
struct ScheduleReport : runtime::ScheduleInfo {
  std::vector<OptionValue> options;
};

extern const Spec<runtime::SetSchedule, runtime::Done> set_schedule;
extern const Spec<runtime::DeleteSchedule, runtime::Count> delete_schedule;
extern const Spec<runtime::RunSchedule, std::optional<runtime::Added>> run_schedule;
extern const Spec<runtime::PauseSchedule, runtime::Count> pause_schedule, resume_schedule;
/// With its whole body.
extern const Spec<runtime::ShowSchedule, std::optional<ScheduleReport>> get_schedule;
/// All of them, by name.
extern const Spec<Empty, std::vector<ScheduleReport>> list_schedules;
extern const Spec<ComingTimes, std::vector<runtime::WallTime>> list_cron_times;

}  // namespace muster::protocol
