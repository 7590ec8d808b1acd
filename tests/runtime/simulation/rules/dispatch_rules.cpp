#include "tests/runtime/simulation/rules/dispatch_rules.hpp"

#include "runtime/shard/dispatch/dispatch.hpp"
#include "tests/runtime/simulation/clients/menu.hpp"

namespace muster::simulation {
namespace {

/// Whether settings may have been different earlier in the entry. It is only asked for an excuse.
bool retunes(const Entry& entry) {
  const auto is_copy = [](const Letter& letter) {
    return std::holds_alternative<QueueCopy>(letter);
  };
  for (const Batch& batch : entry.batches) {
    for (const Command& command : decode_stored<std::vector<Command>>(batch.commands)) {
      const auto* deliver = std::get_if<Deliver>(&command);
      if (std::holds_alternative<Configure>(command) || std::holds_alternative<SetPause>(command) ||
          std::holds_alternative<QueueCopy>(command) ||
          (deliver != nullptr && std::ranges::any_of(deliver->letters, is_copy))) {
        return true;
      }
    }
  }
  return false;
}

bool enqueues(const Entry& entry, const JobId& job) {
  for (const Batch& batch : entry.batches) {
    for (const Command& command : decode_stored<std::vector<Command>>(batch.commands)) {
      const auto* bulk = std::get_if<Bulk>(&command);
      if (bulk != nullptr && bulk->action == Bulk::Action::enqueue &&
          std::ranges::count(bulk->jobs, job, &JobRef::id) > 0)
        return true;
    }
  }
  return false;
}

/// The other unfinished jobs of its queue, on its shard.
std::vector<const Life*> rivals_of(const Chapter& chapter, const Life& life) {
  std::vector<const Life*> rivals;
  for (const auto& open : chapter.open) {
    if (open.second != &life && open.second->row.queue == life.row.queue)
      rivals.push_back(open.second);
  }
  return rivals;
}

bool ready_throughout(const Chapter& chapter, const Life& life) {
  return life.row.status == Status::ready && life.changed_in < chapter.state.header.applied_index;
}

bool share(const Life& one, const Life& other, std::string Scheduling::*name) {
  return !(one.names().*name).empty() && one.names().*name == other.names().*name;
}

/// Lower goes first.
Millis urgency(const Life& life, const Queue& queue) {
  const Millis aging = queue.settings.priority_aging.value_or(max_aging);
  return std::chrono::floor<Millis>(life.arrived.time_since_epoch()) -
         life.names().priority * aging;
}

}  // namespace

void DispatchRules::check(const Chapter& chapter) {
  Shard& shard = shards_.at(chapter.state.shard);
  const Header& header = chapter.state.header;
  shard.latest_wall = std::max(shard.latest_wall, chapter.now().wall);
  std::map<Fence, const Chapter::Change*> started;
  for (const Chapter::Change& change : chapter.changes) {
    const Life& life = change.life;
    if (!change.before) check_arrival(chapter, life);
    if ((!change.before || change.before->status == Status::scheduled) &&
        life.row.status != Status::scheduled && (life.row.options.delay > 0ms || life.names().at) &&
        enqueues(chapter.entry, life.row.id))
      enqueued_.insert(life.row.id);
    if (life.open() && !life.names().affinity().empty()) check_names(chapter, life);
    const Fence fence = life.row.lease.fence;
    if (fence == Fence{} || (change.before && fence == change.before->lease.fence)) continue;
    // The messages of a run share a fence, and have rules of their own.
    if (*chapter.queue_of(life).settings.actors && !shard.runs.insert(fence).second) continue;
    require_of(life, fence > Fence{shard.last_fence} && started.emplace(fence, &change).second,
               "has a fence that is not new");
  }
  // A job that starts and is deleted in one entry takes a turn that no row shows.
  if (started.size() != header.last_fence - shard.last_fence)
    shard.turns_known_since = header.applied_index;
  shard.last_fence = header.last_fence;
  for (const auto& start : started) check_start(chapter, *start.second);
}

void DispatchRules::check_arrival(const Chapter& chapter, const Life& life) {
  const Queue& queue = chapter.queue_of(life);
  const Scheduling& names = life.names();
  if (!names.dedup.empty()) {
    ElapsedTime& until = deduplicated_until_[{life.queue, names.dedup}];
    require_of(life, until <= life.arrived, "was added within the window of its DEDUP name");
    until = life.arrived + queue.settings.dedup_window.value_or(defaults::dedup_window);
  }
  if (names.name) {
    const Life* earlier = std::exchange(named_[{life.queue, *names.name}], &life);
    require_of(life, earlier == nullptr || earlier->removed, "has the NAME of a job that is kept");
  }
  const Role role = role_of(life.body);
  // A debounced follow-up may have been given the body of an add.
  if (!life.cause().empty() || !names.debounce.empty() ||
      (role != Role::added && role != Role::added_task)) {
    return;
  }
  require_of(life, !queue.pause.in || retunes(chapter.entry), "was added to a paused queue");
  std::uint64_t ready = 0;
  for (const Life* rival : rivals_of(chapter, life)) ready += ready_throughout(chapter, *rival);
  require_of(life, ready < queue.settings.max_length.value_or(UINT64_MAX),
             "was added to a full queue");
}

void DispatchRules::check_names(const Chapter& chapter, const Life& life) {
  const ShardId shard = chapter.state.shard;
  require_of(
      life, parts_.try_emplace({life.queue, life.names().affinity()}, shard).first->second == shard,
      "is in another part of its queue than the others of its key");
  for (const Life* rival : rivals_of(chapter, life)) {
    require_of(life, !share(life, *rival, &Scheduling::unique), "shares its UNIQUE name");
    if (!life.running()) continue;
    if (share(life, *rival, &Scheduling::key) && life.queue == Menu::messages) {
      const Fence known{shards_.at(shard).last_fence};
      const Fence own = life.row.lease.fence;
      const Fence other = rival->row.lease.fence;
      if (own <= known || rival->row.place > life.row.place) continue;
      require_of(life, known < other && other < own,
                 "went out without an earlier message of its group");
      world_.saw(Sight::group_received);
    } else if (share(life, *rival, &Scheduling::key)) {
      require_of(life, !rival->running(), "runs beside another job of its KEY");
      require_of(life, rival->row.place > life.row.place || rival->redriven,
                 "has overtaken a job of its KEY");
      world_.saw(Sight::key_held);
    }
    if (share(life, *rival, &Scheduling::debounce)) {
      require_of(life, !rival->running() || life.redriven || rival->redriven,
                 "runs beside another job of its DEBOUNCE name");
    }
  }
}

void DispatchRules::check_start(const Chapter& chapter, const Chapter::Change& start) {
  const Life& life = start.life;
  Shard& shard = shards_.at(chapter.state.shard);
  const Job& job = life.row;
  const Queue& queue = chapter.queue_of(life);
  const QueueSettings& settings = queue.settings;
  const std::string& tenant = life.names().tenant;
  // An operator may hurry a job, and start one out of turn under a lease that is not fenced.
  const bool hurried =
      job.tally.nacks > 0 || job.tally.additional_deliveries > 0 || enqueued_.contains(job.id);
  if (job.extras->past.empty() && !hurried) {
    require_of(life,
               job.born + job.options.delay <= chapter.now().elapsed &&
                   life.names().at <= shard.latest_wall,
               "started before its time");
  }
  check_limits(chapter, life, {}, settings.concurrency.value_or(0), settings.rate.value_or(Rate{}));
  if (!tenant.empty()) {
    check_limits(chapter, life, tenant, settings.tenant_concurrency.value_or(0),
                 settings.tenant_rate.value_or(Rate{}));
  }
  // A message that goes out with the first of its group takes no turn.
  if (job.lease.fenced && !job.extras->behind_key) {
    require_of(life, !queue.pause.out || retunes(chapter.entry), "started in a paused queue");
    for (const Life* rival : rivals_of(chapter, life)) {
      // Any worker could have had this one instead.
      if (ready_throughout(chapter, *rival) && !is_held_back(rival->row) &&
          rival->names().needs.empty()) {
        check_turn(chapter, start, *rival);
      }
    }
  }
  shard.turns[{life.queue, tenant}] = {job.lease.fence, chapter.state.header.applied_index};
}

/// Those of one tenant, or without one those of the whole queue.
void DispatchRules::check_limits(const Chapter& chapter, const Life& life,
                                 const std::string& tenant, std::uint32_t concurrency, Rate rate) {
  if (concurrency > 0 && life.running()) {
    std::uint32_t running = 1;
    for (const Life* rival : rivals_of(chapter, life))
      running += rival->running() && (tenant.empty() || rival->names().tenant == tenant);
    require_of(life, running <= concurrency || retunes(chapter.entry),
               "started against a concurrency limit");
    if (running == concurrency) world_.saw(Sight::limit_reached);
  }
  if (rate.count == 0) return;
  std::vector<ElapsedTime>& starts = starts_[{life.queue, tenant}];
  const ElapsedTime now = chapter.now().elapsed;
  std::erase_if(starts, [&](ElapsedTime start) { return start + rate.period <= now; });
  starts.push_back(now);
  require_of(life, starts.size() <= rate.count, "started against a rate limit");
}

void DispatchRules::check_turn(const Chapter& chapter, const Chapter::Change& start,
                               const Life& passed_over) {
  const Life& life = start.life;
  const Queue& queue = chapter.queue_of(life);
  if (life.names().tenant == passed_over.names().tenant) {
    if (life.names().priority > passed_over.names().priority) world_.saw(Sight::priority_won);
    // A task may go to its keeper, and a message to its host, ahead of a job that is merely older.
    const bool is_kept =
        (*queue.settings.actors || (start.before && start.before->extras->kept)) &&
        (queue.settings.priority_aging || life.names().priority >= passed_over.names().priority);
    return require_of(life, is_kept || urgency(life, queue) <= urgency(passed_over, queue),
                      "started ahead of a job that is older or more urgent");
  }
  if (queue.settings.tenant_concurrency || queue.settings.tenant_rate) return;
  Shard& shard = shards_.at(chapter.state.shard);
  const LastStart own = shard.turns[{life.queue, life.names().tenant}];
  const LastStart other = shard.turns[{life.queue, passed_over.names().tenant}];
  if (own.entry <= std::max(passed_over.changed_in, shard.turns_known_since)) return;
  require_of(life, other.fence > own.fence, "gave its tenant a second turn while another waited");
  world_.saw(Sight::turn_taken);
}

}  // namespace muster::simulation
