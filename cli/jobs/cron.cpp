// The commands of `muster cron`.

#include "protocol/operations/cron.hpp"

#include "cli/connect.hpp"
#include "cli/input/input.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "runtime/model/cron/timetable.hpp"

namespace muster::cli {
namespace {

using runtime::printable;

/// The zone is left to the server, whose tzdata is the one that counts.
void check_expression(const std::string& expression) {
  auto timetable = runtime::Timetable::parse(expression, "UTC");
  if (!timetable) throw UsageError{timetable.error().message};
}

std::string schedules_text(const std::vector<protocol::ScheduleReport>& schedules) {
  const auto time = [](std::optional<runtime::WallTime> at) {
    return at ? runtime::format_time(*at) : "-";
  };
  Table table;
  table.add({"NAME", "EXPRESSION", "ZONE", "QUEUE", "OVERLAP", "CATCHUP", "NEXT", "LAST", "FIRED",
             "SKIPPED"});
  for (const runtime::ScheduleInfo& info : schedules) {
    const runtime::Schedule& schedule = info.schedule;
    table.add({printable(schedule.name), printable(schedule.expression), printable(schedule.zone),
               printable(schedule.job.queue), std::string{name(schedule.overlap)},
               std::string{name(schedule.catch_up)}, time(info.next), time(info.last),
               std::to_string(info.tally.fired),
               std::to_string(info.tally.missed + info.tally.overlapped), printable(info.error)});
  }
  return table.render();
}

}  // namespace

int run(const CronSet& set) {
  runtime::SetSchedule request{set.schedule};
  check_expression(set.schedule.expression);
  if (const auto error = check(runtime::CronCommand{request})) throw UsageError{error->message};
  request.schedule.job.body = read_operand(set.schedule.job.body);
  connect(set.client).call(protocol::set_schedule, std::move(request));
  print_done(set.client, "set", set.schedule.name);
  return exit_success;
}

int run(const CronDelete& removal) {
  if (connect(removal.client).call(protocol::delete_schedule, {removal.name}).jobs == 0)
    throw Failure{"there is no schedule '" + printable(removal.name) + "'"};
  print_done(removal.client, "deleted", removal.name);
  return exit_success;
}

int run(const CronList& list) {
  auto schedules = connect(list.client).call(protocol::list_schedules, {});
  print(list.client.json ? json_reply(protocol::list_schedules, schedules) + '\n'
                         : schedules_text(schedules));
  return exit_success;
}

int run(const CronNext& next) {
  check_expression(next.expression);
  auto times =
      connect(next.client)
          .call(protocol::list_cron_times, {next.expression, next.zone, next.after, next.count});
  std::string text;
  for (const runtime::WallTime time : times) text += runtime::format_time(time) + '\n';
  print(next.client.json ? json_reply(protocol::list_cron_times, times) + '\n' : text);
  return exit_success;
}

}  // namespace muster::cli
