#include "protocol/operations/cron.hpp"

#include <array>

#include "protocol/operations/new_job.hpp"
#include "protocol/table.hpp"

namespace muster::protocol {
namespace {

using runtime::CatchUp;
using runtime::Overlap;

constexpr auto overlaps = std::to_array<std::pair<std::string_view, Overlap>>(
    {{"skip", Overlap::skip}, {"allow", Overlap::allow}});
constexpr auto catch_ups = std::to_array<std::pair<std::string_view, CatchUp>>(
    {{"none", CatchUp::none}, {"last", CatchUp::last}, {"all", CatchUp::all}});

template <class Request>
void one_schedule(Parameters& in, Request& request) {
  in.argument<Name>("name", "the schedule's name", request.name);
}

void reply_schedule(ReplyVisitor& out, ScheduleReport& info) {
  runtime::Schedule& schedule = info.schedule;
  std::uint64_t skipped = info.tally.missed + info.tally.overlapped;
  out.record();
  out.field("name", schedule.name);
  out.field("expr", schedule.expression);
  out.field("queue", schedule.job.queue);
  out.payload("body", schedule.job.body);
  out.field("body-bytes", info.body_bytes);
  out.field("tz", schedule.zone);
  out.field("overlap", schedule.overlap);
  out.field("catchup", schedule.catch_up);
  out.field("next", info.next);
  out.field("last", info.last);
  out.field("fired", info.tally.fired);
  out.field("skipped", skipped);
  out.field("overlapped", info.tally.overlapped);
  out.field("error", info.error);
  out.converted("paused", info.paused, bool{*info.paused}, [](bool paused) { return paused; });
  out.list("options", info.options, [](ReplyVisitor& item, OptionValue& option) {
    item.tuple();
    item.field("name", option.label);
    item.field("value", option.text);
  });
  info.tally.missed = skipped - info.tally.overlapped;
}

}  // namespace

constexpr Spec<runtime::SetSchedule, runtime::Done> set_schedule{
    {.command = "CRON",
     .subcommand = "SET",
     .summary = "Add jobs on a schedule",
     .route = {"setSchedule", "PUT /cron/{name}"}},
    [](Parameters& in, runtime::SetSchedule& set) {
      runtime::Schedule& schedule = set.schedule;
      in.argument<Name>("name", "the schedule's name", schedule.name);
      in.argument<Name>("expr", "the cron expression", schedule.expression);
      queue_and_body(in, schedule.job);
      in.option<Name>("TZ zone", schedule.zone);
      in.option<Choice<overlaps>>("OVERLAP skip|allow", schedule.overlap);
      in.option<Choice<catch_ups>>("CATCHUP none|last|all", schedule.catch_up);
      job_options(in, schedule.job.options);
    },
    reply_ok};

constexpr Spec<runtime::DeleteSchedule, runtime::Count> delete_schedule{
    {.command = "CRON", .subcommand = "DEL", .route = {"deleteSchedule", "DELETE /cron/{name}"}},
    one_schedule,
    reply_count};

constexpr Spec<runtime::RunSchedule, std::optional<runtime::Added>> run_schedule{
    {.command = "CRON",
     .subcommand = "RUN",
     .route = {"runSchedule", "POST /cron/{name}/run", /*creates=*/true},
     .absence = {"schedule", /*as_bulk=*/true},
     .runs_alone = true},
    one_schedule,
    [](ReplyVisitor& out, runtime::Added& added) { out.field("id", added.id); }};

constexpr Spec<runtime::PauseSchedule, runtime::Count> pause_schedule{
    {.command = "CRON",
     .subcommand = "PAUSE",
     .route = {"pauseSchedule", "POST /cron/{name}/pause"},
     .repeatable = true},
    one_schedule,
    reply_count};

constexpr Spec<runtime::PauseSchedule, runtime::Count> resume_schedule{
    {.command = "CRON",
     .subcommand = "RESUME",
     .route = {"resumeSchedule", "POST /cron/{name}/resume"},
     .repeatable = true},
    one_schedule,
    reply_count,
    [](runtime::PauseSchedule& request) -> Submission {
      return to_operation(runtime::PauseSchedule{request.name, /*paused=*/false});
    }};

constexpr Spec<runtime::ShowSchedule, std::optional<ScheduleReport>> get_schedule{
    {.command = "CRON",
     .subcommand = "GET",
     .roles = readers,
     .scope = Scope::named,
     .route = {"getSchedule", "GET /cron/{name}"},
     .absence = {"schedule"}},
    one_schedule,
    reply_schedule,
    by_planner};

constexpr Spec<Empty, std::vector<ScheduleReport>> list_schedules{
    {.command = "CRON",
     .subcommand = "LIST",
     .roles = readers,
     .scope = Scope::named,
     .route = {"listSchedules", "GET /cron"}},
    no_parameters,
    [](ReplyVisitor& out, std::vector<ScheduleReport>& schedules) {
      out.list("schedules", schedules, reply_schedule);
    },
    by_planner};

constexpr Spec<ComingTimes, std::vector<runtime::WallTime>> list_cron_times{
    {.command = "CRON",
     .subcommand = "NEXT",
     .roles = readers,
     .scope = Scope::named,
     .route = {"listCronTimes", "GET /cron-times"}},
    [](Parameters& in, ComingTimes& coming) {
      in.argument<Name>("expr", "the cron expression", coming.expression);
      in.option<Name>("TZ zone", coming.zone);
      in.option<Time>("AFTER time", coming.after);
      in.option<Number<1, runtime::limits::coming_times>>("COUNT n", coming.count);
    },
    [](ReplyVisitor& out, std::vector<runtime::WallTime>& times) { out.list("times", times); },
    by_planner};

constexpr auto cron_specs = std::to_array<const AnySpec*>(
    {&set_schedule, &delete_schedule, &run_schedule, &pause_schedule, &resume_schedule,
     &get_schedule, &list_schedules, &list_cron_times});
constexpr Group cron_operations{"cron", cron_specs};

}  // namespace muster::protocol
