#include "tests/runtime/audit/auditor.hpp"

namespace muster::runtime::test {

void audit_cron(Auditor& auditor) {
  const auto schedules = auditor.roots<ScheduleRecord>('C');
  Auditor::check(schedules.size() == auditor.header.schedules, "the schedules are counted");
  for (const auto& [number, record] : schedules) {
    Auditor::check(auditor.take<std::uint64_t>('E', record.schedule.name) == number,
                   "a schedule is found by its name");
    auditor.expect('t', timer_key(Timer::cron_due, record.due, number));
    auditor.expect(
        't', timer_key(Timer::cron_planned, WallTime{last_time - record.planned.wall}, number));
    auditor.expect_payload(record.body);
  }
}

}  // namespace muster::runtime::test
