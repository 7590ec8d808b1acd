#include "protocol/operations/jobs.hpp"

#include <array>

#include "protocol/operations/new_job.hpp"
#include "protocol/table.hpp"

namespace muster::protocol {
namespace {

using runtime::Count;
using Action = runtime::Bulk::Action;

void any_ids(Parameters& in, JobIds& ids) {
  in.argument<LeaseToken>("ids", "the job id", ids.jobs)
      .many()
      .naming(Names::job)
      .shown_as("id...")
      .optional(!in.is_json());
}

/// As a `LeaseToken`, with a better word for one who has put FROM in the wrong place.
struct TokenToRedrive : LeaseToken {
  static runtime::JobRef read(Arguments& in, What what) {
    if (in.accept("FROM")) in.refuse("FROM needs exactly one job id before it");
    return LeaseToken::read(in, what);
  }
};

template <class Type>
void some_ids(Parameters& in, JobIds& ids) {
  in.argument<Type>("ids", "the job id", ids.jobs).many().naming(Names::job).shown_as("id...");
}

template <Action action>
Submission act_on_ids(JobIds& ids) {
  if (ids.jobs.empty()) return runtime::Reply{Count{}};
  return to_operation(runtime::Bulk{action, std::move(ids.jobs)});
}

void jobs_of_queue(Parameters& in, JobsOfQueue& jobs) {
  in.argument<Text>("queue", "QUEUE", jobs.queue).naming(Names::queue);
  in.option<Number<1>>("COUNT n", jobs.count);
  const std::size_t first = in.list.size();
  selection_options(in, jobs.selection);
  in.group_from(first, "[filter...]");
}

template <Action action>
Submission act_on_queue(JobsOfQueue& jobs) {
  JobSelection& selection = jobs.selection;
  if (action == Action::redrive && !selection.statuses)
    selection.statuses = {runtime::Status::dead};
  runtime::ActOnJobs bulk{
      {.queue = jobs.queue, .statuses = selection.chosen_statuses(), .filter = selection.filter},
      action};
  bulk.count = bulk.scan.statuses.empty() ? 0 : jobs.count.value_or(bulk.count);
  return to_operation(std::move(bulk));
}

constexpr Spec<JobIds, Count> on_ids(AnySpec spec, Submission (*submit)(JobIds&),
                                     void (*parameters)(Parameters&, JobIds&) = any_ids) {
  spec.scope = Scope::named;
  return {spec, parameters, reply_count, submit};
}

}  // namespace

constexpr Spec<AddJob, runtime::Added> add_job{
    {.command = "ADDJOB",
     .summary = "Add a job to a queue",
     .roles = producers,
     .scope = Scope::named,
     .route = {"addJob", "POST /queues/{queue}/jobs", /*creates=*/true}},
    [](Parameters& in, AddJob& request) {
      runtime::Add& add = request.add;
      queue_and_body(in, add.job);
      in.argument<Timeout>("ms", "the timeout", request.timeout).resp_only();
      if (!in.has_options()) return;
      attempt_options(in, add.job.options);
      in.option<Number<1>>("MAXLEN n", add.max_length);
      scheduling_options(in, add.job.options);
      in.option<Name>("ONCE name", add.once);
      in.option<Number<1, std::uint64_t{UINT16_MAX}>>("REPLICATE n", request.copies);
      in.flag("ASYNC", request.async).resp_only();
    },
    [](ReplyVisitor& out, runtime::Added& added) { out.word("id", added.id); },
    [](AddJob& request) -> Submission { return to_operation(std::move(request.add)); }};

void reply_id(ReplyVisitor& out, IdOrRefusal& job) {
  if (!out.refusal(job.error)) out.field("", job.id);
}

void reply_ids(ReplyVisitor& out, std::vector<IdOrRefusal>& jobs) {
  out.list("ids", jobs, reply_id);
}

/// RESP has pipelines for this.
constexpr Spec<std::vector<runtime::NewJob>, std::vector<IdOrRefusal>> add_jobs{
    {.command = "ADDJOB",
     .roles = producers,
     .scope = Scope::named,
     .route = {"addJobs", "POST /jobs"},
     .is_http_only = true},
    [](Parameters& in, std::vector<runtime::NewJob>& jobs) {
      in.objects<whole_job>("JOBS", jobs).optional(false);
    },
    reply_ids,
    by_planner};

constexpr Spec<JobIds, Count> ack_jobs = on_ids({.command = "ACKJOB",
                                                 .summary = "Finish jobs",
                                                 .roles = workers,
                                                 .route = {"ackJobs", "POST /jobs/ack"}},
                                                act_on_ids<Action::acknowledge>);

constexpr Spec<JobIds, Count> fast_ack_jobs =
    on_ids({.command = "FASTACK", .summary = "The same as ACKJOB", .roles = workers},
           act_on_ids<Action::acknowledge>);

constexpr Spec<JobIds, Count> nack_jobs =
    on_ids({.command = "NACK",
            .summary = "Give jobs back, to be retried at once",
            .roles = workers,
            .route = {"nackJobs", "POST /jobs/nack"}},
           act_on_ids<Action::nack>);

constexpr Spec<JobIds, Count> enqueue_jobs =
    on_ids({.command = "ENQUEUE",
            .summary = "Make jobs ready now",
            .route = {"enqueueJobs", "POST /jobs/enqueue"}},
           act_on_ids<Action::enqueue>);

constexpr Spec<JobIds, Count> dequeue_jobs =
    on_ids({.command = "DEQUEUE",
            .summary = "Take ready jobs out of line",
            .route = {"dequeueJobs", "POST /jobs/dequeue"}},
           act_on_ids<Action::dequeue>);

constexpr Spec<JobIds, Count> delete_jobs = on_ids(
    {.command = "DELJOB", .summary = "Forget jobs", .route = {"deleteJobs", "POST /jobs/delete"}},
    act_on_ids<Action::remove>);

constexpr Spec<JobIds, Count> redrive_jobs =
    on_ids({.command = "REDRIVE",
            .summary = "Make dead, expired or parked jobs ready again",
            .route = {"redriveJobs", "POST /jobs/redrive"}},
           act_on_ids<Action::redrive>, some_ids<TokenToRedrive>);

constexpr Spec<runtime::Redrive, Count> redrive_job{
    {.command = "REDRIVE",
     .scope = Scope::named,
     .route = {"redriveJob", "POST /jobs/{id}/redrive"},
     .fits =
         [](const PackedWords& words) {
           const auto has_body_at = [&](std::size_t index) {
             return words.size() > index && runtime::equal_ignoring_case(words[index], "BODY");
           };
           return (has_body_at(2) || has_body_at(4)) &&
                  !runtime::equal_ignoring_case(words[1], "QUEUE");
         }},
    [](Parameters& in, runtime::Redrive& redrive) {
      in.argument<IdOfToken>("id", "the job id", redrive.job).naming(Names::job);
      in.option<Payload>("BODY body", redrive.body).optional(in.is_json());
      in.option<Name>("FROM step", redrive.step);
    },
    reply_count};

constexpr Spec<runtime::Rewind, Count> rewind_job{
    {.command = "REDRIVE",
     .scope = Scope::named,
     .route = {"rewindJob", "POST /jobs/{id}/rewind"},
     .fits =
         [](const PackedWords& words) {
           return words.size() > 2 && runtime::equal_ignoring_case(words[2], "FROM") &&
                  !runtime::equal_ignoring_case(words[1], "QUEUE");
         }},
    [](Parameters& in, runtime::Rewind& rewind) {
      in.argument<IdOfToken>("id", "the job id", rewind.job).naming(Names::job);
      in.option<Name>("FROM step", rewind.step).optional(false);
    },
    reply_count};

constexpr Spec<JobsOfQueue, Count> redrive_queue{
    {.command = "REDRIVE",
     .subcommand = "QUEUE",
     .scope = Scope::named,
     .route = {"redriveQueue", "POST /queues/{queue}/redrive"},
     .runs_alone = true},
    jobs_of_queue,
    reply_count,
    act_on_queue<Action::redrive>};

constexpr Spec<JobIds, Count> cancel_jobs =
    on_ids({.command = "CANCEL",
            .summary = "Cancel unfinished jobs, with their descendants",
            .route = {"cancelJobs", "POST /jobs/cancel"}},
           act_on_ids<Action::cancel>, some_ids<LeaseToken>);

constexpr Spec<JobsOfQueue, Count> cancel_queue{
    {.command = "CANCEL",
     .subcommand = "QUEUE",
     .scope = Scope::named,
     .route = {"cancelQueue", "POST /queues/{queue}/cancel"},
     .runs_alone = true},
    jobs_of_queue,
    reply_count,
    act_on_queue<Action::cancel>};

constexpr Spec<runtime::AwaitJob, std::optional<runtime::JobInfo>> await_result{
    {.command = "WAITJOB",
     .summary = "Wait for a job to finish",
     .roles = every_role,
     .scope = Scope::named,
     .route = {"awaitResult", "GET /jobs/{id}/result"}},
    [](Parameters& in, runtime::AwaitJob& await) {
      if (in.is_json()) await.wait = std::chrono::seconds{30};
      in.job(await.id);
      in.argument<Timeout>("timeout", "the timeout", await.wait)
          .shown_as("ms")
          .optional(in.is_json());
    },
    [](ReplyVisitor& out, runtime::JobInfo& job) {
      out.tuple();
      out.field("status", job.status);
      out.outcome(job.status, job.result, job.error);
    }};

constexpr auto job_specs = std::to_array<const AnySpec*>(
    {&add_job, &add_jobs, &ack_jobs, &fast_ack_jobs, &nack_jobs, &enqueue_jobs, &dequeue_jobs,
     &delete_jobs, &redrive_jobs, &redrive_job, &rewind_job, &redrive_queue, &cancel_jobs,
     &cancel_queue, &await_result});
constexpr Group job_operations{"jobs", job_specs};

}  // namespace muster::protocol
