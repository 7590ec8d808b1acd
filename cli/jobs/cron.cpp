// The commands of `muster cron`.

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/jobs/job_words.hpp"
#include "cli/output/report.hpp"
#include "cli/output/terminal.hpp"
#include "client/client.hpp"
#include "runtime/model/command.hpp"
#include "runtime/model/cron/cron_rules.hpp"
#include "runtime/model/cron/timetable.hpp"

namespace muster::cli {
namespace {

using runtime::printable;

/// The zone is left to the server, whose tzdata is the one that counts.
void check_expression(const std::string& expression) {
  auto timetable = runtime::Timetable::parse(expression, "UTC");
  if (!timetable) throw UsageError{timetable.error().message};
}

std::string schedules_text(const Answer& schedules) {
  Table table;
  table.add({"NAME", "EXPRESSION", "ZONE", "QUEUE", "OVERLAP", "CATCHUP", "NEXT", "LAST", "FIRED",
             "SKIPPED"});
  for (const Answer& schedule : schedules.list()) {
    std::vector<std::string> row;
    for (const char* field :
         {"name", "expr", "tz", "queue", "overlap", "catchup", "next", "last"}) {
      const Answer& value = schedule.field(field);
      row.push_back(value.is_null() ? "-" : printable(value.text()));
    }
    for (const char* field : {"fired", "skipped"})
      row.push_back(std::to_string(schedule.field(field).number()));
    row.push_back(printable(schedule.field("error").text()));
    table.add(std::move(row));
  }
  return table.render();
}

}  // namespace

int run(const CronSet& set) {
  const runtime::Schedule& schedule = set.schedule;
  check_expression(schedule.expression);
  if (const auto error = check(runtime::CronCommand{runtime::SetSchedule{schedule}}))
    throw UsageError{error->message};
  Words words{"CRON", "SET", schedule.name, schedule.expression, schedule.job.queue};
  words.push_back(read_operand(schedule.job.body));
  append(words, {"TZ", schedule.zone, "OVERLAP", std::string{name(schedule.overlap)}, "CATCHUP",
                 std::string{name(schedule.catch_up)}});
  append_options(words, schedule.job.options);
  Client{set.client}.call(words);
  print(set.client.json ? fmt::format("{{\"set\":{}}}\n", json_string(schedule.name))
                        : fmt::format("set {}\n", printable(schedule.name)));
  return exit_success;
}

int run(const CronDelete& removal) {
  if (Client{removal.client}.call({"CRON", "DEL", removal.name}).number() == 0)
    throw Failure{"there is no schedule '" + printable(removal.name) + "'"};
  print(removal.client.json ? fmt::format("{{\"deleted\":{}}}\n", json_string(removal.name))
                            : fmt::format("deleted {}\n", printable(removal.name)));
  return exit_success;
}

int run(const CronList& list) {
  const Answer schedules = Client{list.client}.read({"CRON", "LIST"});
  print(list.client.json ? json_records(schedules.list()) + '\n' : schedules_text(schedules));
  return exit_success;
}

int run(const CronNext& next) {
  check_expression(next.expression);
  Words words{"CRON",    "NEXT",  next.expression,           "TZ",
              next.zone, "COUNT", std::to_string(next.count)};
  if (next.after) append(words, {"AFTER", runtime::format_time(*next.after)});
  const Answer times = Client{next.client}.read(words);
  std::string text;
  for (const Answer& time : times.list()) text += printable(time.text()) + '\n';
  print(next.client.json ? json_answer(times) + '\n' : text);
  return exit_success;
}

}  // namespace muster::cli
