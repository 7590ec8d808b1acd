#include "runtime/shard/tasks/waits.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <tuple>

#include "runtime/model/overloaded.hpp"
#include "runtime/model/text.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/tasks/children.hpp"
#include "runtime/shard/tasks/maps.hpp"
#include "runtime/shard/tasks/signals.hpp"

namespace muster::runtime {
namespace {

using WaitKind = WaitFor::Kind;

/// What would answer a wait. An answer that is recorded comes before any other.
struct Occasion {
  enum class Cause : std::uint8_t { recorded, signal, child, timer };

  ElapsedTime at;
  Cause cause{};
  std::uint64_t place = 0;  ///< Of a signal among the unused, or of an answer in the record.

  [[nodiscard]] bool precedes(const std::optional<Occasion>& other) const {
    return !other || std::tie(at, cause, place) < std::tie(other->at, other->cause, other->place);
  }
};

/// Finds what would answer each of a task's waits. A timer's time may be yet to come.
class Lookout {
 public:
  Lookout(State& state, const Task& task) : state_(state), task_(task) {}

  /// `record` is null for a join that has not been answered, or a retry of no step.
  std::optional<Occasion> next_for(const WaitFor& wait, const StepRecord* record) {
    if (record == nullptr) return wait.kind == WaitKind::join ? children(wait.any) : Occasion{};
    const std::optional recorded{Occasion{.place = record->when.order}};
    const Overloaded by_kind{
        [&](const SleepStep& sleep) { return *sleep.answered ? recorded : timer(sleep.due); },
        [&](const AwaitStep& await) { return await.answered ? recorded : first(wait, await.due); },
        [&](const FirstStep& race) {
          return race.state != StepEntry::State::open ? recorded : first(wait, race.due);
        },
        [&](const MapStep& map) -> std::optional<Occasion> {
          if (map.answered) return recorded;
          if (!has_ended(map)) return std::nullopt;
          return Occasion{map.last_ending, Occasion::Cause::child};
        },
        [&](const ValueStep& step) {
          // A redrive does not wait out a backoff.
          const bool backs_off = step.failure->retry_at && step.life == task_.life;
          return timer(backs_off ? step.failure->retry_at : ElapsedTime{});
        },
        [&](const auto& /*join*/) { return recorded; }};
    return std::visit(by_kind, record->what);
  }

 private:
  static std::optional<Occasion> timer(std::optional<ElapsedTime> due) {
    return due ? std::optional{Occasion{*due, Occasion::Cause::timer}} : std::nullopt;
  }

  std::optional<Occasion> children(bool any) {
    if (!can_join(task_, any)) return std::nullopt;
    return Occasion{joinable_since(state_, task_, any), Occasion::Cause::child};
  }

  std::optional<Occasion> first(const WaitFor& wait, std::optional<ElapsedTime> due) {
    std::optional<Occasion> earliest = timer(due);
    const auto consider = [&](const std::optional<Occasion>& occasion) {
      if (occasion && occasion->precedes(earliest)) earliest = occasion;
    };
    for (const std::string& name : wait.signals) consider(oldest_signal(name));
    if (wait.child && task_.ended > task_.joined) consider(children(true));
    return earliest;
  }

  std::optional<Occasion> oldest_signal(std::string_view name) {
    if (oldest_.empty()) {
      for (std::size_t i = 0; i < task_.signals.size(); ++i)
        oldest_.try_emplace(task_.signals[i].name, i);
    }
    const auto found = oldest_.find(name);
    if (found == oldest_.end()) return std::nullopt;
    return Occasion{task_.signals[found->second].arrived, Occasion::Cause::signal, found->second};
  }

  State& state_;
  const Task& task_;
  boost::unordered_flat_map<std::string_view, std::size_t> oldest_;
};

/// Records a wait that is new, so that its time counts from now.
const StepRecord* begin_wait(Turn& turn, Job& job, const WaitFor& wait) {
  StepCall call = call_step(turn, job, wait.name);
  std::optional<ElapsedTime> due;
  if (wait.within) due = turn.now.elapsed + *wait.within;
  if (wait.kind == WaitKind::sleep) {
    call.open(SleepStep{wait.within.value_or(Millis{0}), due.value_or(turn.now.elapsed)})
        .answered.edit();
  } else if (wait.kind == WaitKind::await) {
    AwaitStep& await = call.open(AwaitStep{.due = due});
    if (!await.answered) await.signal = wait.signals.front();  // New code may wait for another.
  } else if (wait.kind == WaitKind::first) {
    call.open(FirstStep{.due = due});
  }
  return call.record;
}

void decide_first(Turn& turn, Task& task, FirstStep& race, const Occasion& occasion) {
  if (occasion.cause == Occasion::Cause::signal) {
    race.state = StepEntry::State::signal;
    race.winner = task.signals[occasion.place].name;
    race.value = take_signal(turn, task, occasion.place);
  } else if (occasion.cause == Occasion::Cause::child) {
    race.state = StepEntry::State::child;
    const StepRecord& child = take_ended_child(turn.state, task);
    race.winner = child.name;
    race.value = to_string(std::get<ChildStep>(child.what).id);
  } else {
    race.state = StepEntry::State::timeout;
  }
}

const StepRecord* answer_wait(Turn& turn, Job& job, const WaitFor& wait, const Occasion& occasion) {
  StepCall call = call_step(turn, job, wait.name);
  if (wait.kind == WaitKind::retry) call.open<ValueStep>();
  if (wait.kind == WaitKind::retry || occasion.cause == Occasion::Cause::recorded)
    return call.record;
  if (call.record == nullptr) {
    record_join(call);
    return call.record;
  }
  const Overloaded answer{[](SleepStep& sleep) { sleep.answered = true; },
                          [&](AwaitStep& await) {
                            await.answered = true;
                            if (occasion.cause == Occasion::Cause::signal)
                              await.payload = take_signal(turn, call.task(), occasion.place);
                          },
                          [&](FirstStep& race) { decide_first(turn, call.task(), race, occasion); },
                          [](MapStep& map) { map.answered = true; }, [](auto& /*no wait*/) {}};
  std::visit(answer, call.record->what);
  call.mark_answered();
  return call.record;
}

/// The job of a task, if it waits for one of `task.waits` that `is_wanted` picks.
Job* waiting_job(Turn& turn, const Task& task, const auto& is_wanted) {
  Job* job = turn.edit_job(task.id);
  if (job == nullptr || job->extras->wait.what != Wait::For::several) return nullptr;
  charge_comparisons(turn.state, task.waits->size());
  return std::ranges::any_of(*task.waits, is_wanted) ? job : nullptr;
}

const MapStep* find_map(State& state, const Job& job, const std::string& name) {
  const auto key = find_step(state, job, name);
  return key ? std::get_if<MapStep>(&state.steps.at(*key).what) : nullptr;
}

void describe_one(State& state, const Job& job, const WaitFor& wait,
                  std::vector<std::string>& parts) {
  const Task& task = state.tasks.at(job.id.number);
  const std::string quoted = "'" + printable(wait.name) + "'";
  if (wait.kind == WaitKind::sleep || (wait.signals.empty() && !wait.child && wait.within))
    parts.push_back("the end of sleep " + quoted);
  if (wait.kind == WaitKind::retry) parts.push_back("the backoff of step " + quoted);
  for (const std::string& signal : wait.signals)
    parts.push_back("signal '" + printable(signal) + "'");
  if (wait.child) parts.push_back(describe_join(state, task, true));
  if (wait.kind != WaitKind::join) return;
  const MapStep* map = find_map(state, job, wait.name);
  parts.push_back(map != nullptr ? describe_map(*map) + " of map " + quoted
                                 : describe_join(state, task, wait.any));
}

std::string describe_several(State& state, const Job& job) {
  constexpr std::size_t shown = 3;
  const std::vector<WaitFor>& waits = *state.tasks.at(job.id.number).waits;
  std::vector<std::string> parts;
  auto wait = waits.begin();
  for (; wait != waits.end() && parts.size() < shown; ++wait)
    describe_one(state, job, *wait, parts);
  if (parts.size() > shown || wait != waits.end()) {
    parts.resize(shown);
    parts.emplace_back("another of its waits");
  }
  std::string text;
  for (const std::string& part : parts)
    text.append(text.empty() ? "" : &part == &parts.back() ? " or " : ", ").append(part);
  return text;
}

}  // namespace

StepKind kind_of(const WaitFor& wait) {
  switch (wait.kind) {
    case WaitKind::sleep: return StepKind::sleep;
    case WaitKind::await: return StepKind::await;
    case WaitKind::first: return StepKind::first;
    case WaitKind::join: return StepKind::join;
    case WaitKind::retry: break;
  }
  return StepKind::value;
}

std::optional<Error> check_wait(State& state, const Job& job, const WaitFor& wait) {
  if (!wait.child || wait.within || !wait.signals.empty()) return std::nullopt;
  const Task* task = state.find_task(job);
  if ((task != nullptr && task->children > task->joined) || find_step(state, job, wait.name))
    return std::nullopt;
  return Error{ErrorCode::invalid,
               "'" + printable(wait.name) + "' waits only for a child, and none is left"};
}

Outlook settle_waits(Turn& turn, Job& job, std::span<const WaitFor> waits) {
  Outlook outlook;
  if (waits.empty()) return outlook;
  Lookout lookout{turn.state, open_task(turn, job)};
  const WaitFor* winner = nullptr;
  std::optional<Occasion> earliest;
  for (const WaitFor& wait : waits) {
    const StepRecord* record = begin_wait(turn, job, wait);
    const auto occasion = lookout.next_for(wait, record);
    if (!occasion) continue;
    if (occasion->at > turn.now.elapsed && (!outlook.due || occasion->at < *outlook.due)) {
      outlook.due = occasion->at;
      outlook.timer = &wait;
    } else if (occasion->at <= turn.now.elapsed && occasion->precedes(earliest)) {
      earliest = occasion;
      winner = &wait;
    }
    if (wait.kind == WaitKind::sleep && occasion->cause == Occasion::Cause::timer)
      outlook.begun.push_back(record);
  }
  if (winner == nullptr || !earliest) return outlook;
  outlook.answered = answer_wait(turn, job, *winner, *earliest);
  std::erase(outlook.begun, outlook.answered);
  return outlook;
}

Error suspend_for(Turn& turn, Job& job, std::span<const WaitFor> waits, const Outlook& outlook,
                  const Keeper& keeper) {
  std::vector<WaitFor> kept;
  for (const WaitFor& wait : waits) {
    const bool is_timer = wait.signals.empty() && !wait.child && wait.kind != WaitKind::join;
    if (!is_timer || &wait == outlook.timer) kept.push_back(wait);
  }
  open_task(turn, job).waits = std::move(kept);
  const StepCall call{turn, job, waits.front().name, nullptr};
  Error reply = call.suspend({Wait::For::several}, outlook.due);
  if (keeper.id != 0) job.extras.edit().kept = Kept{keeper.id, keeper.router};
  return reply;
}

Reply apply(Turn& turn, WakeTask&& wake) {
  Job* job = turn.edit_job(wake.job.id);
  if (job == nullptr) return Error{ErrorCode::no_job, "no such job"};
  const bool waits = job->extras->wait.what == Wait::For::several;
  if (wake.job.fence != job->lease.fence || (!waits && job->status != Status::ready)) {
    return Error{ErrorCode::stale,
                 "job " + to_string(job->id) + " is not waiting where that lease left it"};
  }
  if (waits) resume_job(turn, *job);
  return Done{};
}

void wake_for_child(Turn& turn, const Task& task) {
  Job* job = turn.edit_job(task.id);
  if (job == nullptr) return;
  const Wait::For what = job->extras->wait.what;
  const auto is_answered = [&](const WaitFor& wait) {
    return wait.child || (wait.kind == WaitKind::join && can_join(task, wait.any) &&
                          !find_step(turn.state, *job, wait.name));
  };
  const bool joins = what == Wait::For::any_child || what == Wait::For::all_children;
  if (joins ? can_join(task, what == Wait::For::any_child)
            : waiting_job(turn, task, is_answered) != nullptr)
    resume_job(turn, *job);
}

void wake_for_map(Turn& turn, const Task& task, const std::string& name) {
  if (Job* job = waiting_job(turn, task, [&](const WaitFor& wait) { return wait.name == name; }))
    resume_job(turn, *job);
}

std::string describe_wait(State& state, const Job& job) {
  const Wait& wait = job.extras->wait;
  switch (wait.what) {
    case Wait::For::sleep: return "the end of sleep '" + printable(wait.name) + "'";
    case Wait::For::signal: return "signal '" + printable(wait.name) + "'";
    case Wait::For::any_child:
    case Wait::For::all_children:
      return describe_join(state, state.tasks.at(job.id.number), wait.what == Wait::For::any_child);
    case Wait::For::several: return describe_several(state, job);
    case Wait::For::redrive: return "a redrive, as it is parked";
    case Wait::For::rewind: return "its later steps to be forgotten";
    case Wait::For::move: return "the queue that it is being moved to";
    case Wait::For::nothing: break;
  }
  return {};
}

}  // namespace muster::runtime
