// Schedules.

#include <algorithm>
#include <array>
#include <chrono>

#include "gateways/resp/commands/new_job.hpp"
#include "gateways/resp/table.hpp"
#include "runtime/model/cron/cron_rules.hpp"
#include "runtime/model/cron/timetable.hpp"

namespace muster::resp {
namespace {

using namespace runtime;

Plan cron_set(Arguments& arguments) {
  Schedule schedule{.name = arguments.name("the schedule's name"),
                    .expression = arguments.name("the cron expression"),
                    .job = read_new_job(arguments)};
  while (arguments.more()) {
    if (arguments.accept("TZ")) {
      schedule.zone = arguments.name("TZ");
    } else if (arguments.accept("OVERLAP")) {
      const auto overlap = parse_overlap(arguments.text("OVERLAP"));
      if (!overlap) arguments.refuse_value("OVERLAP", "skip or allow");
      schedule.overlap = overlap.value_or(Overlap{});
    } else if (arguments.accept("CATCHUP")) {
      const auto catch_up = parse_catch_up(arguments.text("CATCHUP"));
      if (!catch_up) arguments.refuse_value("CATCHUP", "none, last or all");
      schedule.catch_up = catch_up.value_or(CatchUp{});
    } else if (!accept_job_option(arguments, schedule.job.options)) {
      arguments.refuse_unknown();
    }
  }
  return ask(Command{CronCommand{SetSchedule{std::move(schedule)}}}, as_ok);
}

Plan cron_delete(Arguments& arguments) {
  return ask(Command{CronCommand{DeleteSchedule{arguments.name("the schedule's name")}}}, as_count);
}

void write_schedule(Writer& out, const ScheduleInfo& info) {
  constexpr std::size_t fields = 14;
  const Schedule& schedule = info.schedule;
  const auto time_or_null = [&](std::string_view label, const std::optional<WallTime>& time) {
    out.bulk(label);
    time ? out.bulk(format_time(*time)) : out.null_bulk();
  };
  out.array(2 * fields);
  out.field("name", schedule.name);
  out.field("expr", schedule.expression);
  out.field("queue", schedule.job.queue);
  out.field("body", schedule.job.body);
  out.field("body-bytes", info.body_bytes);
  out.field("tz", schedule.zone);
  out.field("overlap", name(schedule.overlap));
  out.field("catchup", name(schedule.catch_up));
  time_or_null("next", info.next);
  time_or_null("last", info.last);
  out.field("fired", info.tally.fired);
  out.field("skipped", info.tally.missed + info.tally.overlapped);
  out.field("overlapped", info.tally.overlapped);
  out.field("error", info.error);
}

Plan cron_list() {
  return ask(Query{ScanSchedules{}}, [all = std::vector<ScheduleInfo>{}](
                                         Response& response, const SchedulePage& page) mutable {
    all.insert(all.end(), page.schedules.begin(), page.schedules.end());
    if (page.cursor != 0) {
      response.follow_with = ScanSchedules{page.cursor};
      return;
    }
    std::sort(all.begin(), all.end(), [](const ScheduleInfo& left, const ScheduleInfo& right) {
      return left.schedule.name < right.schedule.name;
    });
    response.out.array(all.size());
    for (const ScheduleInfo& info : all) write_schedule(response.out, info);
  });
}

Plan cron_next(Arguments& arguments) {
  const std::string expression = arguments.name("the cron expression");
  std::string zone = Schedule{}.zone;
  WallTime after = std::chrono::floor<Micros>(std::chrono::system_clock::now());
  std::uint64_t count = 1;
  while (arguments.more()) {
    if (arguments.accept("TZ")) {
      zone = arguments.name("TZ");
    } else if (arguments.accept("AFTER")) {
      after = arguments.time("AFTER");
    } else if (arguments.accept("COUNT")) {
      count = arguments.number("COUNT", 1, runtime::limits::coming_times);
    } else {
      arguments.refuse_unknown();
    }
  }
  auto timetable = Timetable::parse(expression, zone);
  if (!timetable) return refuse(std::move(timetable.error()));
  return answer([times = timetable->list(after, count)](Response& response) {
    response.out.array(times.size());
    for (const WallTime time : times) response.out.bulk(format_time(time));
  });
}

Plan cron(Arguments& arguments, const Host& /*host*/) {
  if (arguments.accept("SET")) return cron_set(arguments);
  if (arguments.accept("DEL")) return cron_delete(arguments);
  if (arguments.accept("LIST")) return cron_list();
  if (arguments.accept("NEXT")) return cron_next(arguments);
  arguments.refuse_unknown("CRON subcommand");
  return {};
}

constexpr auto cron_rows = std::to_array<CommandSpec>({
    {"CRON", 1, any, cron,
     "SET name expr queue body [TZ zone] [OVERLAP skip|allow] [CATCHUP none|last|all] [option...] "
     "| DEL name | LIST | NEXT expr [TZ zone] [AFTER time] [COUNT n]",
     "Add jobs on a schedule"},
});

}  // namespace

constexpr CommandGroup cron_commands{"cron", cron_rows};

}  // namespace muster::resp
