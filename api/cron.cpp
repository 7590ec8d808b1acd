#include "muster/cron.hpp"

#include <algorithm>

#include "api/node_parts.hpp"
#include "runtime/model/cron/cron_rules.hpp"
#include "runtime/model/cron/timetable.hpp"

namespace muster {
namespace {

static_assert(static_cast<int>(Overlap::skip) == static_cast<int>(runtime::Overlap::skip) &&
              static_cast<int>(CatchUp::none) == static_cast<int>(runtime::CatchUp::none) &&
              static_cast<int>(CatchUp::all) == static_cast<int>(runtime::CatchUp::all));

std::chrono::sys_seconds in_seconds(runtime::WallTime time) {
  return std::chrono::floor<std::chrono::seconds>(time);
}

ScheduleInfo public_schedule(runtime::ScheduleInfo info) {
  runtime::Schedule& schedule = info.schedule;
  return {.name = std::move(schedule.name),
          .expression = std::move(schedule.expression),
          .queue = std::move(schedule.job.queue),
          .zone = std::move(schedule.zone),
          .overlap = static_cast<Overlap>(schedule.overlap),
          .catch_up = static_cast<CatchUp>(schedule.catch_up),
          .next = info.next ? std::optional{in_seconds(*info.next)} : std::nullopt,
          .last = info.last ? std::optional{in_seconds(*info.last)} : std::nullopt,
          .fired = info.tally.fired,
          .skipped = info.tally.missed + info.tally.overlapped,
          .overlapped = info.tally.overlapped,
          .error = std::move(info.error),
          .paused = *info.paused,
          .job = detail::to_public(schedule.job.options)};
}

/// Whether there is such a schedule.
bool change_schedule(detail::Client& client, runtime::CronCommand command) {
  return client.ask<runtime::Count>(runtime::Command{std::move(command)})
             .value_or(runtime::Count{})
             .jobs > 0;
}

}  // namespace

Cron Node::cron() const { return Cron{parts().client}; }

void Cron::set_encoded(std::string_view name, std::string_view expression, std::string_view queue,
                       std::string body, const CronOptions& options) const {
  runtime::Schedule schedule{.name = std::string{name},
                             .expression = std::string{expression},
                             .zone = options.zone,
                             .overlap = static_cast<runtime::Overlap>(options.overlap),
                             .catch_up = static_cast<runtime::CatchUp>(options.catch_up),
                             .job = detail::to_runtime(queue, std::move(body), options.job)};
  client_->ask<runtime::Done>(
      runtime::Command{runtime::CronCommand{runtime::SetSchedule{std::move(schedule)}}});
}

bool Cron::remove(std::string_view name) const {
  return change_schedule(*client_, {runtime::DeleteSchedule{std::string{name}}});
}

Job Cron::run(std::string_view name) const {
  const auto added = client_->ask<runtime::Added>(
      runtime::Command{runtime::CronCommand{runtime::RunSchedule{std::string{name}}}});
  if (!added)
    throw Error{ErrorCode::not_found, "there is no schedule '" + runtime::printable(name) + "'"};
  return Job{client_, runtime::to_string(added->id), added->existed};
}

bool Cron::pause(std::string_view name) const {
  return change_schedule(*client_, {runtime::PauseSchedule{std::string{name}}});
}

bool Cron::resume(std::string_view name) const {
  return change_schedule(*client_, {runtime::PauseSchedule{std::string{name}, /*paused=*/false}});
}

std::vector<ScheduleInfo> Cron::list() const {
  std::vector<ScheduleInfo> all;
  runtime::ScanSchedules scan;
  do {
    runtime::SchedulePage page =
        client_->ask<runtime::SchedulePage>(runtime::Query{scan}).value_or(runtime::SchedulePage{});
    for (runtime::ScheduleInfo& info : page.schedules)
      all.push_back(public_schedule(std::move(info)));
    scan.cursor = page.cursor;
  } while (scan.cursor != 0);
  std::sort(all.begin(), all.end(), [](const ScheduleInfo& left, const ScheduleInfo& right) {
    return left.name < right.name;
  });
  return all;
}

std::vector<std::chrono::sys_seconds> Cron::next(std::string_view expression, std::string_view zone,
                                                 std::chrono::system_clock::time_point after,
                                                 std::uint32_t count) {
  if (count > runtime::limits::coming_times) {
    throw Error{ErrorCode::invalid,
                "the count must be at most " + std::to_string(runtime::limits::coming_times)};
  }
  auto timetable = runtime::Timetable::parse(expression, zone);
  if (!timetable) throw detail::to_public(timetable.error());
  const auto times = timetable->list(std::chrono::floor<runtime::Micros>(after), count);
  std::vector<std::chrono::sys_seconds> seconds(times.size());
  std::ranges::transform(times, seconds.begin(), in_seconds);
  return seconds;
}

}  // namespace muster
