// The subcommands for schedules.

#include "cli/arguments/new_job.hpp"
#include "cli/arguments/subcommands.hpp"
#include "runtime/model/cron/cron_rules.hpp"

namespace muster::cli {
namespace {

void describe_timetable(Syntax& syntax, std::string& expression, std::string& zone) {
  syntax.text("EXPR", "", "Five fields, six with the second first, or @daily", expression)
      ->required();
  syntax.name("--tz", "ZONE", "The time zone, such as Europe/Berlin (UTC)", zone);
}

void describe(Syntax syntax, CronSet& set) {
  runtime::Schedule& schedule = set.schedule;
  syntax.name("NAME", "", "The schedule's name", schedule.name)->required();
  describe_timetable(syntax, schedule.expression, schedule.zone);
  describe_queue_and_body(syntax, schedule.job);
  syntax.option("--overlap", "RULE", "While the last job is unfinished: allow or skip (allow)",
                [&schedule](Text text) {
                  const auto rule = runtime::parse_overlap(text);
                  if (!rule) refuse_value("--overlap", "allow or skip", text);
                  schedule.overlap = *rule;
                });
  syntax.option("--catchup", "RULE", "Missed times that still fire: none, last or all (last)",
                [&schedule](Text text) {
                  const auto rule = runtime::parse_catch_up(text);
                  if (!rule) refuse_value("--catchup", "none, last or all", text);
                  schedule.catch_up = *rule;
                });
  describe_job(syntax, schedule.job.options, {OptionCategory::time}, "name");
  syntax.literal(set.client);
  syntax.footer("Example:\n  muster cron set nightly '30 2 * * *' reports --tz Europe/Berlin");
}

template <class Command>
void describe_schedule(Syntax syntax, Command& command) {
  syntax.name("NAME", "", "The schedule's name", command.name)->required();
}

void describe_resume(Syntax syntax, CronPause& pause) {
  pause.resumes = true;
  describe_schedule(syntax, pause);
}

void describe(Syntax syntax, CronNext& next) {
  describe_timetable(syntax, next.expression, next.zone);
  syntax.time("--after", "Start from this time (now)", next.after);
  syntax.number("--count", "How many times (5)", next.count, runtime::limits::coming_times);
}

}  // namespace

void add_cron_commands(Subcommands& all) {
  Subcommands cron = all.group("cron", "Add jobs on a schedule");
  cron.add<CronSet>("set", "Make or replace a schedule", describe);
  cron.add<CronDelete>("del", "Delete a schedule", describe_schedule);
  cron.add<CronRun>("run", "Add a schedule's job now, and print its id", describe_schedule);
  cron.add<CronPause>("pause", "Let a schedule's times pass without a job", describe_schedule);
  cron.add<CronPause>("resume", "End a schedule's pause", describe_resume);
  cron.add<CronShow>("show", "Show a schedule, with its body", describe_schedule);
  cron.add<CronList>("list", "List the schedules");
  cron.add<CronNext>("next", "Print the coming times of an expression", describe);
}

}  // namespace muster::cli
