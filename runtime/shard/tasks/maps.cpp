#include "runtime/shard/tasks/maps.hpp"

#include <algorithm>

#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"
#include "runtime/shard/actors/asks.hpp"
#include "runtime/shard/jobs/adding.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/outbox.hpp"
#include "runtime/shard/tasks/children.hpp"
#include "runtime/shard/tasks/waits.hpp"

namespace muster::runtime {
namespace {

std::string item_name(const StepRecord& map, std::uint32_t index) {
  return map.name + '/' + std::to_string(index);
}

MapItem& item_at(State& state, const Task& task, const MapStep& map, std::uint32_t index) {
  return charged(state, state.map_items.edit_at(map_item_key(task.id.number, map.step, index)));
}

/// There is room for more only as items are added, or as one ends. So this starts no more than the
/// command has brought.
void start_items(Turn& turn, Task& task, StepRecord& record) {
  State& state = turn.state;
  auto& map = std::get<MapStep>(record.what);
  if (task.unwinding) stop_map(task, map, task.cancel_reason);
  while (!map.stop_reason && map.started < map.items && map.started - map.ended < map.parallel) {
    const std::uint32_t index = map.started++;
    MapItem& item = item_at(state, task, map, index);
    const std::string& key = map.job.options.scheduling->key;
    const auto part =
        key.empty() ? static_cast<ShardId>(index % map.width) : part_of_key(key, map.width);
    item.id = draw_job_id(turn, map.job.options, task.id.origin,
                          shard_of_queue(map.job.queue, state.shards, part));
    FollowUp child{{map.job.queue, std::exchange(item.body, {}), map.job.options},
                   task.id.origin,
                   Parent{.id = task.id, .step = map.step, .item = index},
                   item.id,
                   cause_of_child(item_name(record, index), task.id)};
    if (map.undoable) child.parent->undoable = true;
    add_follow_up(turn, std::move(child));
  }
}

std::optional<Error> check_items(const StepCall& call, const MapItems& more) {
  static const MapStep no_map;
  const MapStep& map = call.record != nullptr ? std::get<MapStep>(call.record->what) : no_map;
  const std::string named = "map '" + printable(call.name) + "' has " + std::to_string(map.items);
  if (more.first > map.items)
    return Error{ErrorCode::invalid, named + " items, so FROM must be at most that"};
  if (more.first + more.items.size() <= map.items) return std::nullopt;
  if (auto refusal = check_ask(call.turn.state, call.job, more.job)) return refusal;
  if (map.answered) return Error{ErrorCode::conflict, named + " items, and has been joined"};
  return call.turn.low_on_space ? std::optional{no_space_error()} : std::nullopt;
}

}  // namespace

std::string map_item_key(JobNumber task, StepNumber map, std::uint32_t index) {
  return with_place(step_key(task, map), index);
}

Reply run_step(StepCall& call, MapItems&& more) {
  if (auto refusal = check_items(call, more)) return *refusal;
  Task& task = call.task();
  if (call.record == nullptr) {
    // Its actor takes them one at a time anyway.
    if (*more.job.options.scheduling->to_actor) more.parallel = 1;
    call.add(MapStep{.step = task.steps,
                     .job = follow_up_of(call.job, std::move(more.job)).job,
                     .parallel = more.parallel.value_or(limits::map_items),
                     .fail_fast = more.fail_fast,
                     .undoable = more.undoable,
                     .width = std::min(more.width, call.turn.state.shards)});
    ++task.maps.edit().count;
    if (more.undoable) ++task.undoable.edit();
  }
  auto& map = call.open<MapStep>();
  for (std::size_t i = map.items - more.first; i < more.items.size(); ++i) {
    call.turn.state.map_items.insert(map_item_key(task.id.number, map.step, map.items++),
                                     {std::move(more.items[i].body)});
    ++task.maps.edit().items;
    if (map.stop_reason) ++task.maps.edit().ended;
  }
  start_items(call.turn, task, *call.record);
  return Count{map.items};
}

ChildOutcome outcome_of_item(State& state, const Task& task, const StepRecord& record,
                             std::uint32_t index) {
  const auto& map = std::get<MapStep>(record.what);
  if (index >= map.started)
    return {item_name(record, index), {}, Status::cancelled, map.stop_reason.value_or("")};
  MapItem item = state.map_items.copy_of(map_item_key(task.id.number, map.step, index));
  Ending ending = std::move(charged(state, item).ending).value_or(Ending{});
  return {item_name(record, index), item.id, ending.status, std::move(ending.text)};
}

void record_item_ending(Turn& turn, Task& task, StepRecord& record, std::uint32_t index,
                        Ending ending, bool has_descendants) {
  auto& map = std::get<MapStep>(record.what);
  if (index >= map.started) return;
  MapItem& item = item_at(turn.state, task, map, index);
  if (item.id != ending.job) return;  // It was forgotten, and the number is another's now.
  item.has_descendants = has_descendants;
  if (item.ending) {
    // It has been redriven. A join must give the same answer each time.
    if (!map.answered) item.ending = std::move(ending);
    return;
  }
  ++map.ended;
  ++task.maps.edit().ended;
  map.last_ending = turn.now.elapsed;
  if (map.fail_fast && ending.status != Status::succeeded && !map.stop_reason) {
    stop_map(task, map, reason_of_sibling(item_name(record, index), ending.status));
    task.maps.edit().failing.push_back(map.step);
  }
  item.ending = std::move(ending);
  start_items(turn, task, record);
  if (has_ended(map)) wake_for_map(turn, task, record.name);
}

void stop_map(Task& task, MapStep& map, const std::string& reason) {
  if (map.stop_reason) return;
  map.stop_reason = reason;
  task.maps.edit().ended += map.items - map.started;
}

void cancel_map_child(Turn& turn, Task& task) {
  std::vector<StepNumber>& failing = task.maps.edit().failing;
  auto& map =
      std::get<MapStep>(turn.state.steps.edit_at(step_key(task.id.number, failing.back())).what);
  if (map.cancelled >= map.started) return failing.pop_back();
  const MapItem& item = item_at(turn.state, task, map, map.cancelled++);
  if (!item.ending)
    send_letter(turn, item.id.shard, CancelChild{item.id, map.stop_reason.value_or("")});
}

void forget_last_item(Turn& turn, Task& task, MapStep& map) {
  stop_map(task, map, "it is being forgotten");
  const std::uint32_t index = --map.items;
  Maps& maps = task.maps.edit();
  bool has_ending = true;
  if (index < map.started) {
    const MapItem& item = item_at(turn.state, task, map, --map.started);
    has_ending = item.ending.has_value();
    map.ended -= has_ending ? 1 : 0;
    let_go_of_child(turn, task, item.id, !has_ending || item.has_descendants, map.undoable);
  }
  --maps.items;
  maps.ended -= has_ending ? 1 : 0;
  turn.state.map_items.erase(map_item_key(task.id.number, map.step, index));
}

std::string describe_map(const MapStep& map) {
  const std::uint32_t left = (map.stop_reason ? map.started : map.items) - map.ended;
  return counted(left, "unfinished child", "unfinished children");
}

}  // namespace muster::runtime
