#include "runtime/shard/tasks/signals.hpp"

#include <algorithm>

#include "runtime/model/limits.hpp"
#include "runtime/shard/jobs/history.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/jobs/payloads.hpp"
#include "runtime/shard/tasks/step_rows.hpp"
#include "runtime/shard/tasks/streams.hpp"

namespace muster::runtime {
namespace {

/// The keys are listed as a stream after the last and the log, so that they can be found to be
/// forgotten.
std::string listed_signal_key(const Task& task, std::uint32_t place) {
  return item_key(task.id.number, limits::streams + 1, place);
}

std::optional<Error> check_room_for_signal(const Task& task, const Signal& signal) {
  if (task.signals.size() >= limits::unused_signals) {
    return Error{ErrorCode::too_big, "the job already has " + std::to_string(task.signals.size()) +
                                         " signals that it has not awaited"};
  }
  if (!signal.dedup || *task.signal_keys < limits::signal_keys) return std::nullopt;
  return Error{ErrorCode::too_big,
               "a job may have " + std::to_string(limits::signal_keys) + " signals with DEDUP"};
}

bool awaits_signal(State& state, const Job& job, const Task& task, const std::string& name) {
  const Wait& wait = job.extras->wait;
  if (wait.what != Wait::For::several) return wait.what == Wait::For::signal && wait.name == name;
  charge_comparisons(state, task.waits->size());
  return std::ranges::any_of(
      *task.waits, [&](const WaitFor& each) { return std::ranges::count(each.signals, name) > 0; });
}

}  // namespace

Reply apply(Turn& turn, Signal&& signal) {
  State& state = turn.state;
  Job* job = turn.edit_job(signal.job);
  if (job == nullptr) return Error{ErrorCode::no_job, "no such job"};
  if (signal.dedup && find_step(state, *job, *signal.dedup, Names::signal_keys)) return Done{};
  if (is_finished(job->status)) {
    return Error{ErrorCode::too_late, "job " + to_string(job->id) + " has finished: it is " +
                                          std::string{name(job->status)}};
  }
  Task& task = open_task(turn, *job);
  if (auto refusal = check_room_for_signal(task, signal)) return *refusal;
  if (signal.dedup) {
    const std::uint32_t place = task.signal_keys.edit()++;
    state.step_numbers.insert(step_key(task.id.number, Names::signal_keys, *signal.dedup), place);
    state.stream_items.insert(listed_signal_key(task, place), *signal.dedup);
  }
  note(turn, *job, Event::Kind::signal, signal.payload, signal.name);
  task.signals.push_back(
      {signal.name, store_payload(turn, std::move(signal.payload)), turn.now.elapsed});
  if (awaits_signal(state, *job, task, signal.name)) resume_job(turn, *job);
  return Done{};
}

std::string take_signal(Turn& turn, Task& task, std::size_t place) {
  const auto signal = task.signals.begin() + static_cast<std::ptrdiff_t>(place);
  std::string payload = turn.state.read(signal->payload);
  charge(turn.state, payload.size());
  drop_payload(turn, signal->payload);
  task.signals.erase(signal);
  return payload;
}

void restore_signal(Turn& turn, Task& task, std::string name, std::string payload) {
  task.signals.insert(task.signals.begin(),
                      {std::move(name), store_payload(turn, std::move(payload))});
}

void forget_signal_key(State& state, Task& task) {
  const std::string listed = listed_signal_key(task, --task.signal_keys.edit());
  state.step_numbers.erase(
      step_key(task.id.number, Names::signal_keys, state.stream_items.copy_of(listed)));
  state.stream_items.erase(listed);
}

}  // namespace muster::runtime
