#include "runtime/shard/tasks/entries.hpp"

#include "runtime/model/limits.hpp"
#include "runtime/model/overloaded.hpp"
#include "runtime/shard/jobs/leases.hpp"
#include "runtime/shard/tasks/children.hpp"
#include "runtime/shard/tasks/maps.hpp"

namespace muster::runtime {
namespace {

using EntryKind = StepEntry::Kind;
using EntryState = StepEntry::State;

/// Every replica keeps a grant until it is confirmed, so its page is small.
constexpr std::uint32_t steps_in_grant = 256;
constexpr std::uint32_t steps_in_page = 4'000;
constexpr std::uint32_t children_in_entry = 100;

Millis on_the_shards_clock(ElapsedTime time) {
  return std::chrono::ceil<Millis>(time.time_since_epoch());
}

/// Fills in an entry from a step of each kind.
struct EntryWriter {
  State& state;
  const Task& task;
  const StepRecord& record;
  Values values;
  StepEntry& entry;

  void put(EntryKind kind, EntryState answer, std::string_view value = {}) const {
    entry.kind = kind;
    entry.state = answer;
    if (values == Values::whole ||
        (values == Values::small && value.size() <= limits::record_value_bytes))
      entry.value = value;
  }

  void put_children(std::uint32_t total) const {
    entry.total = total;
    if (entry.state != EntryState::done || total > children_in_entry) return;
    Joined page = joined_page(state, task, record, {}, limits::record_value_bytes);
    std::size_t bytes = 0;
    for (const ChildOutcome& child : page.children) bytes += child.text.size();
    if (page.children.size() == total && bytes <= limits::record_value_bytes)
      entry.children = std::move(page.children);
  }

  void operator()(const ValueStep& step) const {
    entry.failures = step.failures;
    if (step.value)
      return put(step.checkpoint ? EntryKind::checkpoint : EntryKind::step, EntryState::done,
                 *step.value);
    if (!step.failure) return put(EntryKind::step, EntryState::open);
    const std::optional<ElapsedTime>& retry_at = step.failure->retry_at;
    put(EntryKind::step, retry_at ? EntryState::retrying : EntryState::failed, step.failure->error);
    if (retry_at)
      entry.due = on_the_shards_clock(step.life == task.life ? *retry_at : ElapsedTime{});
  }

  void operator()(const SleepStep& sleep) const {
    const bool over = sleep.answered ? *sleep.answered : sleep.due <= state.header.time.elapsed;
    put(EntryKind::sleep, over ? EntryState::done : EntryState::open);
    if (!over) entry.due = on_the_shards_clock(sleep.due);
  }

  void operator()(const AwaitStep& await) const {
    if (await.payload) return put(EntryKind::await, EntryState::signal, *await.payload);
    put(EntryKind::await, await.answered ? EntryState::timeout : EntryState::open);
  }

  void operator()(const FirstStep& race) const {
    put(EntryKind::first, race.state, race.value);
    entry.winner = race.winner;
  }

  void operator()(const ChildStep& child) const {
    put(EntryKind::child, EntryState::done, to_string(child.id));
  }

  void operator()(const UndoStep& /*undo*/) const { put(EntryKind::undo, EntryState::done); }

  void operator()(const JoinStep& join) const {
    put(EntryKind::join, EntryState::done);
    put_children(join.end - join.begin);
  }

  void operator()(const MapStep& map) const {
    put(EntryKind::map, map.answered ? EntryState::done : EntryState::open);
    put_children(map.items);
  }
};

RecordPage page_from(State& state, const Task& task, StepNumber from, std::uint32_t most,
                     Share share) {
  RecordPage page{.next = from};
  for (const Budget budget{state};
       page.next < task.steps && page.next - from < most && budget.allows(share); ++page.next) {
    // Not through the cache, which would keep them.
    const StepRecord record = state.steps.copy_of(step_key(task.id.number, page.next));
    StepEntry entry = entry_of(state, task, charged(state, record), Values::small);
    if (entry.kind != EntryKind::step || entry.state != EntryState::open)
      page.entries.push_back(std::move(entry));
  }
  if (page.next >= task.steps) page.next = 0;
  return page;
}

}  // namespace

StepEntry entry_of(State& state, const Task& task, const StepRecord& record, Values values) {
  StepEntry entry{.name = record.name, .order = record.when.order};
  std::visit(EntryWriter{state, task, record, values, entry}, record.what);
  return entry;
}

RecordPage first_page(State& state, const Task& task) {
  return page_from(state, task, 0, steps_in_grant, Share::small);
}

Reply read_record(State& state, const ReadRecord& read) {
  auto job = find_held(state, read.job);
  if (!job) return job.error();
  const Task* task = state.find_task(**job);
  if (task == nullptr) return RecordPage{};
  return page_from(state, *task, read.from, steps_in_page, Share::background);
}

Reply show_step(State& state, const ShowStep& show) {
  const Job* job = state.find_job(show.id);
  if (job == nullptr) return Error{ErrorCode::no_job, "no such job"};
  const auto key = find_step(state, *job, show.name);
  if (!key) return Nothing{};
  return entry_of(state, state.tasks.at(show.id.number), state.steps.copy_of(*key), Values::whole);
}

}  // namespace muster::runtime
