#include "tests/runtime/simulation/node.hpp"

namespace muster::simulation {
namespace {

/// Several times what the clients give cause for.
constexpr int max_requests_a_second = 600;

/// What a replica tells its peers must outlive a crash. Few seeds have the crash that would show.
void check_synced(const Envelope& envelope, const LogHead& synced) {
  const auto* message = std::get_if<RaftMessage>(std::get_if<ToReplica>(&envelope.body));
  if (const auto* vote = std::get_if<Vote>(message); vote && vote->granted && !vote->pre_vote) {
    require(
        synced.term > vote->term || (synced.term == vote->term && synced.voted_for == envelope.to),
        "n{} gave a vote in s{} before it had synced it", envelope.from, envelope.shard);
  }
  if (const auto* ack = std::get_if<Appended>(message); ack && ack->rejected == 0) {
    require(synced.term > ack->term || synced.last >= ack->last_index,
            "n{} acknowledged entry {} of s{} before it had synced it", envelope.from,
            ack->last_index, envelope.shard);
  }
}

}  // namespace

Node::Node(Stage& stage, NodeId id, Contact contact, bool founder)
    : stage_(stage),
      world_(stage.world),
      contact_(std::move(contact)),
      process_{.world = world_, .id = id, .wall_skew = stage.wall_skew},
      logs_(world_, stage.plan.weather) {
  const ShardId shards = stage.plan.replica.shards;
  for (ShardId shard = 0; shard < shards; ++shard) shards_.emplace_back(*this, shard);
  if (founder) logs_.store().write(founding_writes(id, shards));
}

Replica* Node::replica(ShardId shard) {
  std::optional<Replica>& replica = shards_.at(shard).replica;
  return replica ? &*replica : nullptr;
}

void Node::submit(Operation operation, Answer answer) {
  calls_.emplace_back(std::move(operation), std::move(answer));
  if (router_attended_) router_actor_.settle_soon();
}

void Node::learn(const Roster& roster, const std::vector<NodeId>& draining) {
  if (roster.version <= roster_.version && draining == draining_) return;
  if (roster.level > roster_.level && roster_.level == 2) world_.saw(Sight::level_raised);
  if (roster.version > roster_.version) roster_ = roster;
  draining_ = draining;
  world_.trace("n{} has roster {}, and knows of {} draining", id(), roster_.version,
               draining.size());
  for (Shard& shard : shards_) set_target(shard);
}

void Node::start() {
  if (up()) return;
  world_.trace("n{} starts", id());
  process_.booted = world_.between(0s, 100s) - world_.now();
  router_ = std::make_unique<Router>(id(), stage_.plan.replica.shards, world_.draw());
  router_attended_ = true;
  for (Shard& shard : shards_) open(shard);
  stage_.network.attach(id(), [this](Envelope&& envelope) { receive(std::move(envelope)); });
  stage_.on_start(*this);
}

void Node::crash(bool noticed) {
  if (!up()) return;
  world_.trace("n{} crashes", id());
  world_.saw(Sight::crash);
  stage_.network.detach(id(), noticed);
  logs_.crash();
  for (Shard& shard : shards_) {
    close(shard);
    shard.store.crash();
    if (!noticed) shard.marks = shard.written_back;
    if (shard.store.installed_index() > logs_.store().head(shard.id).last &&
        !shard.store.pairs().empty())
      world_.saw(Sight::crash_within_install);
  }
  router_actor_.kill();
  tenant_.kill();
  router_.reset();
  winds_down_since_.reset();
  calls_.clear();
  draining_.clear();
  process_.paused_until = 0s;
}

void Node::pause(Micros duration) {
  if (!up() || paused()) return;
  world_.trace("n{} is paused for {} ms", id(), duration / 1ms);
  process_.paused_until = world_.now() + duration;
  stalled_ += duration;
}

void Node::kill_replica(ShardId shard) {
  if (replica(shard) == nullptr) return;
  world_.trace("s{} n{} is killed", shard, id());
  Shard& victim = shards_[shard];
  close(victim);
  victim.actor.after(world_.between(0ms, 50ms), [this, &victim] { open(victim); });
}

/// The next actor winds the router down, and then replaces it.
void Node::kill_router() {
  if (!up() || !std::exchange(router_attended_, false)) return;
  world_.trace("the router of n{} is killed", id());
  const Micros gap = world_.between(0ms, 50ms);
  stalled_ += gap;
  ++router_kills_;
  router_actor_.kill();
  router_actor_.after(gap, [this] {
    router_attended_ = true;
    router_->set_time(process_.now().instant);
    router_->wind_down();
    winds_down_since_ = winds_down_since_.value_or(world_.now());
    router_actor_.settle_soon();
  });
}

void Node::fail_next_write(std::optional<ShardId> state) {
  if (state) {
    shards_.at(*state).store.fails_next_commit = true;
  } else {
    logs_.on_next_sync = [this] { halt(); };
  }
}

void Node::slow_down_state(Micros duration) {
  world_.trace("the stores of n{} are behind for {} ms", id(), duration / 1ms);
  for (Shard& shard : shards_) shard.store.behind_until = world_.now() + duration;
}

void Node::mend_disk() {
  for (Shard& shard : shards_) shard.store.behind_until = 0s;
  full_until_ = 0s;
  logs_.on_next_sync = {};
  for (Shard& shard : shards_) shard.store.fails_next_commit = false;
}

std::vector<Node::ShardCopy> Node::copy_folder() {
  std::vector<ShardCopy> folder;
  for (Shard& shard : shards_) {
    LogWrite log{.shard = shard.id, .head = logs_.store().head(shard.id), .cut = true};
    for (LogIndex index = log.head.first; index <= log.head.last; ++index)
      log.entries.push_back(logs_.store().read(shard.id, index));
    folder.push_back({std::move(log), shard.store.durable(), shard.written_back});
  }
  return folder;
}

void Node::put_back(const std::vector<ShardCopy>& folder) {
  world_.trace("n{} gets an older copy of its folder", id());
  for (const auto& [log, state, marks] : folder) {
    logs_.store().write({log});
    shards_.at(log.shard).store.put_back(state);
    shards_.at(log.shard).marks = shards_.at(log.shard).written_back = marks;
  }
}

void Node::receive(Envelope&& envelope) {
  if (std::holds_alternative<ToRouter>(envelope.body)) {
    if (!router_attended_) return;
    return router_actor_.run([this, mail = std::move(envelope)]() mutable {
      router_->set_time(process_.now().instant);
      router_->receive(mail.from, mail.shard, std::get<ToRouter>(std::move(mail.body)));
      router_actor_.settle_soon();
    });
  }
  Shard& shard = shards_.at(envelope.shard);
  if (!shard.replica) return;
  shard.actor.run([this, &shard, mail = std::move(envelope)]() mutable {
    const LogIndex installed = shard.store.installed_index();
    auto& message = std::get<ToReplica>(mail.body);
    const auto* chunk = std::get_if<SnapshotChunk>(&message);
    // One that a handover has overtaken is rightly ignored.
    const bool ends_snapshot =
        chunk != nullptr && chunk->pairs.empty() && chunk->term >= shard.replica->status().term;
    try {
      shard.replica->receive(mail.from, std::move(message), process_.now());
    } catch (const RolledBack& fault) {
      return stage_.on_rolled_back(*this, fault);
    }
    shard.actor.settle_soon();
    if (shard.store.installed_index() != installed) return stage_.on_delicate_moment(*this);
    require(!stage_.plan.calm || !ends_snapshot, "n{} was sent a whole snapshot of s{} in vain",
            id(), shard.id);
  });
}

void Node::open(Shard& shard) {
  // A predecessor's writes are stored before the log is read.
  if (logs_.is_writing(shard.id)) return shard.actor.after(5ms, [this, &shard] { open(shard); });
  ReplicaOptions options = stage_.plan.replica;
  options.raft = {.self = id(), .seed = world_.draw()};
  options.shard = shard.id;
  shard.store.clear_staged();
  shard.replica.emplace(options, logs_.store(), shard.store, process_.now(), shard.marks);
  shard.marks.require_fit(shard.id, logs_.store().head(shard.id));
  set_target(shard);
}

void Node::close(Shard& shard) {
  shard.actor.kill();
  shard.replica.reset();
  shard.watchers.clear();
}

void Node::set_target(Shard& shard) {
  if (!shard.replica) return;
  GroupTarget target{.draining = draining_, .level = roster_.level};
  if (roster_.version > 0) target.voters = roster_.placement.at(shard.id);
  shard.replica->set_target(std::move(target));
  shard.actor.settle_soon();
}

void Node::settle(Shard& shard) {
  Replica& replica = *shard.replica;
  const Now now = process_.now();
  const LogIndex applied_before = replica.applied();
  try {
    replica.propose(now);
    carry_out(shard, replica.take_actions());
    replica.apply(now);
    replica.propose(now);
  } catch (const WriteFailed&) {
    audit(shard, applied_before);
    return halt();
  }
  audit(shard, applied_before);
  carry_out(shard, replica.take_actions());
  shard.actor.settle_by(replica.deadline(now));
}

void Node::halt() {
  world_.trace("n{} cannot write", id());
  world_.saw(Sight::write_failed);
  stage_.on_halt(*this);
}

void Node::carry_out(Shard& shard, Actions actions) {
  if (actions.write) store(shard, std::move(*actions.write));
  if (actions.dropped_copy) {
    world_.trace("s{} n{} drops its copy", shard.id, id());
    world_.saw(Sight::copy_dropped);
    shard.marks = shard.written_back = shard.replica->marks();
  }
  if (actions.marked) shard.marks = shard.replica->marks();
  if (actions.marked && world_.one_in(50)) shard.written_back = shard.marks;
  for (Envelope& envelope : actions.messages) {
    check_synced(envelope, logs_.store().head(shard.id));
    stage_.history.sent(envelope, shard.replica->applied());
    stage_.network.post(std::move(envelope));
  }
  for (const Watcher& watcher : actions.watchers) {
    const auto [first, end] = shard.watchers.equal_range(watcher.queue);
    if (std::none_of(first, end, [&](const auto& known) { return known.second == watcher.node; }))
      shard.watchers.emplace(watcher.queue, watcher.node);
  }
  for (Wake& wake : actions.wakes) {
    while (const auto watcher = shard.watchers.extract(wake.queue)) {
      stage_.network.post({id(), watcher.mapped(), shard.id, wake});
      wake.ready = 0;
    }
  }
  for (Deliver& deliver : actions.deliveries) {
    const ShardId to = deliver.to;
    submit(std::move(deliver), [&shard, to, life = shard.actor.life()](Reply&& reply) {
      if (life != shard.actor.life()) return;
      shard.actor.after(20us, [&shard, to, reply = std::move(reply)] {
        shard.replica->delivered(to, reply);
        shard.actor.settle_soon();
      });
    });
  }
}

void Node::store(Shard& shard, LogWrite write) {
  const LogHead synced = logs_.store().head(shard.id);
  const bool votes = write.head.voted_for != synced.voted_for;
  require(write.head.term > synced.term || !votes || synced.voted_for == 0,
          "n{} forgot its vote in term {} of s{}", id(), synced.term, shard.id);
  const bool regroups = std::ranges::any_of(write.entries, [](const SharedEntry& entry) {
    return entry->kind == LogEntry::Kind::configuration;
  });
  if (votes || regroups) stage_.on_delicate_moment(*this);
  const std::uint64_t serial = write.serial;
  logs_.write(std::move(write), [this, &shard, serial, life = shard.actor.life()] {
    if (life != shard.actor.life()) return;
    shard.actor.run([this, &shard, serial] {
      shard.replica->synced(serial, world_.now() < full_until_, process_.now());
      shard.actor.settle_soon();
    });
  });
}

void Node::audit(Shard& shard, LogIndex applied_before) {
  require(shard.replica->applied() == applied_before || world_.now() >= shard.store.behind_until,
          "n{} applied entries of s{} although its store had asked it to wait", id(), shard.id);
  for (LogIndex index = applied_before + 1; index <= shard.replica->applied(); ++index) {
    require(index <= logs_.store().head(shard.id).last,
            "n{} applied entry {} of s{} before it had synced it", id(), index, shard.id);
    stage_.history.applied(id(), shard.id, index, logs_.store().read(shard.id, index));
  }
  if (std::exchange(shard.compared_hash, shard.store.hash()) != shard.store.hash())
    stage_.history.compare(id(), shard.id, shard.store);
}

void Node::settle_router() {
  router_->set_level(level());
  router_->set_alone(id() % 2 == 1);  // It only changes when requests leave, so any node may.
  router_->set_time(process_.now().instant);
  if (winds_down_since_ && router_->has_wound_down()) {
    world_.trace("n{} has a new router", id());
    stalled_ += world_.now() - *winds_down_since_;
    winds_down_since_.reset();
    router_ = router_->hand_over(world_.draw());
  }
  if (!router_->is_winding_down()) {
    for (auto& [operation, answer] : std::exchange(calls_, {}))
      router_->start(++last_ticket_, std::move(operation), std::move(answer));
  }
  for (Envelope& envelope : router_->settle()) {
    if (std::exchange(busy_second_, world_.now() / 1s) != world_.now() / 1s) requests_ = 0;
    require(++requests_ < max_requests_a_second, "the router of n{} asks in a loop", id());
    stage_.history.asked(envelope);
    stage_.network.post(std::move(envelope));
  }
  router_actor_.settle_by(router_->deadline());
}

}  // namespace muster::simulation
