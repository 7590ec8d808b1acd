// The commands of `muster cron`.

#include "cli/jobs/cron.hpp"

#include "cli/connect.hpp"
#include "cli/input/input.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "cli/queues/existing.hpp"
#include "runtime/model/cron/timetable.hpp"

namespace muster::cli {
namespace {

using runtime::printable;

std::string time_cell(std::optional<runtime::WallTime> at) {
  return at ? runtime::format_time(*at) : "-";
}

std::string next_cell(const runtime::ScheduleInfo& info) {
  return *info.paused ? "paused" : time_cell(info.next);
}

std::string options_cell(const protocol::ScheduleReport& report) {
  std::string text;
  for (const protocol::OptionValue& option : report.options)
    text += (text.empty() ? "" : " ") + printable(option.label + '=' + option.text);
  return text;
}

std::string schedules_text(const std::vector<protocol::ScheduleReport>& schedules) {
  Table table;
  table.add({"NAME", "EXPRESSION", "ZONE", "QUEUE", "OVERLAP", "CATCHUP", "NEXT", "LAST", "FIRED",
             "SKIPPED", "OPTIONS", "ERROR"});
  for (const protocol::ScheduleReport& info : schedules) {
    const runtime::Schedule& schedule = info.schedule;
    table.add({printable(schedule.name), printable(schedule.expression), printable(schedule.zone),
               printable(schedule.job.queue), std::string{name(schedule.overlap)},
               std::string{name(schedule.catch_up)}, next_cell(info), time_cell(info.last),
               std::to_string(info.tally.fired),
               std::to_string(info.tally.missed + info.tally.overlapped), options_cell(info),
               printable(info.error)});
  }
  table.drop_if_blank("OPTIONS");
  table.drop_if_blank("ERROR");
  return table.render();
}

std::string schedule_text(const protocol::ScheduleReport& info) {
  constexpr std::size_t name_bytes = runtime::limits::name_bytes;
  Table table;
  table.add_field("name", printable(info.schedule.name, name_bytes));
  for (const auto& [label, value] : schedule_fields(info.schedule, info.options))
    table.add_field(label, label == "body" ? payload_text(value) : printable(value, name_bytes));
  table.add_field("next", next_cell(info));
  table.add_field("last", time_cell(info.last));
  table.add_field("fired", std::to_string(info.tally.fired));
  table.add_field("skipped", std::to_string(info.tally.missed + info.tally.overlapped));
  table.add_field("error", printable_lines(info.error));
  return table.render();
}

}  // namespace

void check_expression(const std::string& expression) {
  auto timetable = runtime::Timetable::parse(expression, "UTC");
  if (!timetable) throw UsageError{timetable.error().message};
}

NamedValues schedule_fields(const runtime::Schedule& schedule,
                            const std::vector<protocol::OptionValue>& options) {
  NamedValues fields{{"expr", schedule.expression},
                     {"tz", schedule.zone},
                     {"queue", schedule.job.queue},
                     {"body", schedule.job.body},
                     {"overlap", std::string{name(schedule.overlap)}},
                     {"catchup", std::string{name(schedule.catch_up)}}};
  for (const protocol::OptionValue& option : options)
    fields.emplace_back(option.label, option.text);
  return fields;
}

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
    throw there_is_no("schedule", removal.name);
  print_done(removal.client, "deleted", removal.name);
  return exit_success;
}

int run(const CronRun& request) {
  const auto added = connect(request.client).call(protocol::run_schedule, {request.name});
  if (!added) throw there_is_no("schedule", request.name);
  print_id(request.client, to_string(added->id));
  return exit_success;
}

int run(const CronPause& pause) {
  const auto& spec = pause.resumes ? protocol::resume_schedule : protocol::pause_schedule;
  if (connect(pause.client).call(spec, {pause.name}).jobs == 0)
    throw there_is_no("schedule", pause.name);
  print_done(pause.client, pause.resumes ? "resumed" : "paused", pause.name);
  return exit_success;
}

int run(const CronShow& show) {
  auto schedule = connect(show.client).call(protocol::get_schedule, {show.name});
  if (!schedule) throw there_is_no("schedule", show.name);
  print(show.client.json ? json_reply(protocol::get_schedule, *schedule) + '\n'
                         : schedule_text(*schedule));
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
