#include "runtime/shard/tasks/exchange.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"
#include "runtime/shard/jobs/history.hpp"
#include "runtime/shard/jobs/leases.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/tasks/entries.hpp"
#include "runtime/shard/tasks/steps.hpp"
#include "runtime/shard/tasks/streams.hpp"
#include "runtime/shard/tasks/waits.hpp"

namespace muster::runtime {
namespace {

/// Checks an exchange's names against the record and each other, before anything changes.
class NameCheck {
 public:
  NameCheck(Turn& turn, const Job& job) : turn_(turn), job_(job) {}

  std::optional<Error> operator()(const Exchange& exchange) {
    for (const auto* values : {&exchange.values, &exchange.checkpoints}) {
      for (const Exchange::Value& value : *values)
        admit(value.name, StepKind::value, value.value.size());
    }
    for (const Exchange::Failure& failure : exchange.failures) admit(failure.name, StepKind::value);
    for (const WaitFor& wait : exchange.waits) {
      admit(wait.name, kind_of(wait));
      if (!refusal_) refusal_ = check_wait(turn_.state, job_, wait);
    }
    return refusal_ ? refusal_ : check_room_for_steps(turn_.state, job_, new_.size());
  }

 private:
  /// What the exchange has `carried` is not charged, or a large one could never be repeated.
  void admit(const std::string& name, StepKind kind, std::size_t carried = 0) {
    if (refusal_) return;
    State& state = turn_.state;
    const auto key = find_step(state, job_, name);
    if (!key) {
      refusal_ = check_kind(name, new_.try_emplace(name, kind).first->second, kind);
    } else if (refusal_ = check_may_read_steps(turn_); !refusal_) {
      const StepRecord& record = state.steps.at(*key);
      charge(state, bulk_of(record) - std::min(bulk_of(record), carried));
      refusal_ = check_kind(name, kind_of(record), kind);
    }
  }

  Turn& turn_;
  const Job& job_;
  boost::unordered_flat_map<std::string_view, StepKind> new_;
  std::optional<Error> refusal_;
};

/// For the repeat of an exchange that has recorded steps. A wait that was answered only now would
/// come after those, and so could lose a race and yet use up its signal.
void drop_open_waits(State& state, const Job& job, std::vector<WaitFor>& waits) {
  std::erase_if(waits, [&](const WaitFor& wait) {
    const auto key = find_step(state, job, wait.name);
    if (!key || wait.kind == WaitFor::Kind::retry) return true;
    const Task& task = state.tasks.at(job.id.number);
    return entry_of(state, task, state.steps.at(*key), Values::none).state ==
           StepEntry::State::open;
  });
}

void add_answers(State& state, const Task& task, const Outlook& outlook,
                 std::vector<StepEntry>& entries) {
  if (outlook.answered == nullptr) return;
  StepEntry& entry = entries.emplace_back(entry_of(state, task, *outlook.answered, Values::small));
  if (entry.state == StepEntry::State::retrying) entry.state = StepEntry::State::open;
}

/// The value goes back only if it is not the one that was sent.
StepEntry set_value(Turn& turn, Job& job, Exchange::Value& value, bool overwrite) {
  StepCall call = call_step(turn, job, value.name);
  const bool recorded = record_value(call, value.value, overwrite);
  if (recorded && value.took) call.open<ValueStep>().took = *value.took;
  const bool as_sent = recorded || call.open<ValueStep>().value == value.value;
  return entry_of(turn.state, call.task(), *call.record, as_sent ? Values::none : Values::whole);
}

/// The failure that leaves a step no attempt is the job's only if the handler lets it out.
void record_failure(StepCall& call, const FailStep& fail) {
  Turn& turn = call.turn;
  Job& job = call.job;
  if (call.open<ValueStep>().value) return;
  const std::optional<Millis> pause = count_failure(call, fail);
  StepFailure failure{std::string{clip(fail.error, limits::error_bytes)}};
  if (pause) {
    failure.retry_at = turn.now.elapsed + *pause;
    ++job.tally.failures;
    job.error = clip(error_of_step(call.name, fail.error), limits::error_bytes);
    note(turn, job, Event::Kind::failed, job.error, call.name);
    report_failure(turn, job, job.attempt);
  }
  call.open<ValueStep>().failure = std::move(failure);
  call.mark_answered();
}

/// Whether a task may keep its lease through the sleep that is all that it waits for. Its worker
/// may have other queues, so a lease is kept in this way only while it is young.
bool only_pauses(Turn& turn, const Job& job, const Exchange& exchange, const Outlook& outlook) {
  constexpr Millis young{20};
  const WaitFor& wait = exchange.waits.front();
  const StatusCounts& counts = turn.queue_of(job).counts;
  return exchange.waits.size() == 1 && outlook.begun.size() == 1 && exchange.keeper.router != 0 &&
         wait.within <= longest_held_sleep &&
         outlook.due <= turn.now.elapsed + longest_held_sleep && counts[Status::ready] == 0 &&
         counts[Status::running] == 1 && abs(turn.now.wall - job.lease.started.wall) < young;
}

Exchanged pause_task(Turn& turn, Job& job, const WaitFor& sleep) {
  StepCall call = call_step(turn, job, sleep.name);
  auto& step = call.open<SleepStep>();
  step.answered = true;
  call.mark_answered();
  return {.entries = {entry_of(turn.state, call.task(), *call.record, Values::small)},
          .pause = std::chrono::ceil<Millis>(step.due - turn.now.elapsed)};
}

/// So a failed ask is sent again. To forget it would be to forget the asks after it too, which have
/// had their effects.
void free_name(State& state, const Job& job, StepRecord& record, StepNumber number) {
  const std::string suffix = " (redriven, " + std::to_string(number) + ")";
  std::string name = std::string{clip(record.name, limits::name_bytes - suffix.size())} + suffix;
  if (find_step(state, job, name)) return;
  state.step_numbers.erase(step_key(job.id.number, Names::steps, record.name));
  state.step_numbers.insert(step_key(job.id.number, Names::steps, name), number);
  record.name = std::move(name);
}

}  // namespace

Resumption resume_task(Turn& turn, Job& job, std::optional<Fence> resumes) {
  Task& task = open_task(turn, job);
  Resumption resumption{.resumes = resumes, .written = task.written->after};
  if (resumes) {
    // Its keeper still waits for these, and would otherwise have to ask again.
    const Outlook outlook = settle_waits(turn, job, *task.waits);
    add_answers(turn.state, task, outlook, resumption.record.entries);
  } else {
    resumption.record = first_page(turn.state, task);
  }
  task.waits = {};
  return resumption;
}

Reply apply(Turn& turn, Exchange&& exchange) {
  State& state = turn.state;
  auto found = find_held(turn, exchange.job);
  if (!found) return found.error();
  Job& job = **found;
  const Task* known = state.find_task(job);
  const std::uint64_t latest =
      known != nullptr && known->exchanged->fence == job.lease.fence ? known->exchanged->number : 0;
  // A copy that a router has held up lists waits that the handler may have left behind.
  if (exchange.number < latest) {
    return Error{ErrorCode::invalid, "this is exchange " + std::to_string(exchange.number) +
                                         ", and the lease has had " + std::to_string(latest)};
  }
  if (auto refusal = exchange.waits.empty() ? std::nullopt : check_may_read_steps(turn))
    return *refusal;
  if (auto refusal = NameCheck{turn, job}(exchange)) return *refusal;
  const bool repeated = exchange.number == latest;
  if (!repeated) {
    if (auto refusal = write_items(turn, job, std::move(exchange.writes))) return *refusal;
    if (exchange.progress) job.progress = clip(*exchange.progress, limits::progress_bytes);
    open_task(turn, job).exchanged = LastExchange{job.lease.fence, exchange.number};
  } else if (exchange.values.size() + exchange.checkpoints.size() + exchange.failures.size() > 0) {
    drop_open_waits(state, job, exchange.waits);
  }

  // A wait's event came before this exchange did, and so has the earlier place in the record.
  const Outlook outlook = settle_waits(turn, job, exchange.waits);
  const Task& task = open_task(turn, job);
  std::vector<StepEntry> answers;
  add_answers(state, task, outlook, answers);
  for (Exchange::Value& value : exchange.values)
    answers.push_back(set_value(turn, job, value, false));
  for (Exchange::Value& value : exchange.checkpoints)
    answers.push_back(set_value(turn, job, value, !repeated));
  for (const Exchange::Failure& failure : exchange.failures) {
    StepCall call = call_step(turn, job, failure.name);
    if (!repeated || call.record == nullptr) record_failure(call, failure.how);
    answers.push_back(entry_of(state, task, *call.record, Values::whole));
  }
  std::ranges::stable_sort(answers, {}, &StepEntry::order);

  Exchanged reply{.suspended = exchange.suspend && answers.empty()};
  if (reply.suspended && only_pauses(turn, job, exchange, outlook))
    return pause_task(turn, job, exchange.waits.front());
  if (outlook.due) reply.due_in = std::chrono::ceil<Millis>(*outlook.due - turn.now.elapsed);
  for (const StepRecord* sleep : outlook.begun)
    reply.entries.push_back(entry_of(state, task, *sleep, Values::small));
  std::ranges::move(answers, std::back_inserter(reply.entries));
  if (reply.suspended) suspend_for(turn, job, exchange.waits, outlook, exchange.keeper);
  return reply;
}

void pardon_steps(State& state, const Job& job, Task& task) {
  for (const std::string& name : *task.blamed) {
    const auto key = find_step(state, job, name);
    if (!key) continue;
    StepRecord& record = state.steps.edit_at(*key);
    if (auto* step = std::get_if<ValueStep>(&record.what)) step->failure = {};
    // A map of several items would repeat those that have succeeded.
    const auto* map = std::get_if<MapStep>(&record.what);
    if (map != nullptr && map->answered && map->items == 1)
      free_name(state, job, record, map->step);
  }
  task.blamed = {};
}

}  // namespace muster::runtime
