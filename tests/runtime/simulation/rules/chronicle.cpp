#include "tests/runtime/simulation/rules/chronicle.hpp"

#include "runtime/shard/jobs/queues.hpp"

namespace muster::simulation {

std::string Life::name() const {
  return fmt::format("{} ({} of s{})", body.substr(0, body.find(' ')), row.id.number, row.id.shard);
}

Chapter Chronicle::note(State& state, const Entry& entry, const HashedState::Changes& written) {
  Chapter chapter{state, entry, written, open_.at(state.shard), history_.spent_budget(state.shard)};
  for (const auto& [key, value] : written) {
    if (key.front() != 'j') continue;
    Life*& life = by_number_[{state.shard, key_number(key, 1)}];
    if (!value) {
      end_life(state, *life);
      continue;
    }
    Job row = decode_stored<Job>(*value);
    std::optional<Job> before;
    if (life == nullptr) {
      life = &begin_life(state, row);
    } else {
      require_of(*life, !life->removed && life->row.place == row.place, "was made twice");
      before = std::move(life->row);
    }
    update(state, *life, std::move(row));
    chapter.changes.push_back({*life, std::move(before)});
  }
  for (const Chapter::Change& change : chapter.changes) {
    const std::optional<Parent>& parent = change.life.row.extras->parent;
    if (parent && !change.before)
      by_number_.at({parent->id.shard, parent->id.number})->offspring.push_back(&change.life);
  }
  return chapter;
}

const Life* Chronicle::find(const JobId& id) const {
  const auto life = by_number_.find({id.shard, id.number});
  return life != by_number_.end() && life->second->row.id == id ? life->second : nullptr;
}

const Life& Chronicle::at(const JobId& id) const {
  const Life* life = find(id);
  require(life != nullptr, "job {} of s{} was answered for, but is in no committed entry",
          id.number, id.shard);
  return *life;
}

Life& Chronicle::begin_life(State& state, const Job& row) {
  return lives_.emplace_back(Life{.queue = state.queues.at(row.queue).name,
                                  .arrived = state.header.time.elapsed,
                                  .undoable = row.extras->parent && *row.extras->parent->undoable,
                                  .early = state.header.level < 3});
}

void Chronicle::update(State& state, Life& life, Job row) {
  life.row = std::move(row);
  life.changed_in = state.header.applied_index;
  life.redriven |= count_events(life.row, Event::Kind::redriven) > 0;
  if (std::string body = state.read(life.row.body); body != life.body) {
    require_of(life, life.body.empty() || !life.names().debounce.empty(), "has another body now");
    life.body = std::move(body);
    // Dead letters, schedules and subscriptions copy their bodies.
    if (life.cause().empty() || life.row.extras->parent) bodies_.insert(life.body);
  }
  if (life.open()) {
    open_[state.shard][life.row.id.number] = &life;
  } else {
    open_[state.shard].erase(life.row.id.number);
  }
}

void Chronicle::end_life(State& state, Life& life) {
  const Job& row = life.row;
  life.deleted =
      !is_finished(row.status) || row.status == Status::dead ||
      state.header.served(state.header.time) < row.due + retention_of(state.queues.at(row.queue));
  life.removed = true;
  open_[state.shard].erase(row.id.number);
}

std::size_t count_events(const Job& job, Event::Kind kind) {
  return std::ranges::count_if(job.extras->past,
                               [kind](const PastEvent& past) { return past.event.kind == kind; });
}

}  // namespace muster::simulation
