#include "tests/runtime/rig.hpp"

#include <stdexcept>

#include "runtime/storage/memory.hpp"

namespace muster::runtime::test {
namespace {

constexpr NodeId other_node = 99;

std::unique_ptr<Storage> found_in_memory(ShardId shards) {
  auto storage = std::make_unique<MemoryStorage>(shards);
  storage->logs().write(founding_writes(Rig::self, shards));
  return storage;
}

}  // namespace

Rig::Rig(ShardId shards) : Rig(found_in_memory(shards), {self, 1, shards}) {}

Rig::Rig(std::unique_ptr<Storage> storage, const Identity& identity)
    : identity_(identity), storage_(std::move(storage)) {
  replace_router();
  start_replicas();
}

Rig::Pending Rig::start(Operation operation) {
  auto pending = std::make_shared<std::optional<Reply>>();
  router_->start(++last_ticket_, std::move(operation), [pending](Reply&& reply) {
    if (*pending) throw std::logic_error{"an operation was answered twice"};
    *pending = std::move(reply);
  });
  settle();
  return pending;
}

void Rig::stop_waiting() {
  for (Ticket ticket = 1; ticket <= last_ticket_; ++ticket) router_->stop_waiting(ticket);
  settle();
}

Reply Rig::ask(Operation operation) {
  const Pending pending = start(std::move(operation));
  for (const Instant end = now_.instant + 3 * answer_timeout; now_.instant < end;
       advance(Millis{10})) {
    if (*pending) return std::move(**pending);
  }
  throw std::logic_error{"an operation was never answered"};
}

std::optional<Response> Rig::request(ShardId shard, Batch batch) {
  mail_.push_back({other_node, identity_.node, shard, Request{++last_tag_, std::move(batch)}});
  settle();
  return std::exchange(other_response_, {});
}

void Rig::advance(Micros duration) {
  for (const Instant end = now_.instant + duration; now_.instant < end; settle()) {
    const Instant next = std::clamp(deadline().value_or(end), now_.instant + Micros{1}, end);
    now_ = {next, now_.wall + (next - now_.instant)};
  }
}

void Rig::crash(Micros outage) {
  replicas_.clear();
  stores_.clear();
  watched_.clear();
  held_.clear();
  now_ = {now_.instant + outage, now_.wall + outage};
  start_replicas();
}

void Rig::replace_router() {
  router_ = std::make_unique<Router>(identity_.node, shards(), seeds_.next());
  router_->set_level(level_);
  router_->set_time(now_.instant);
}

void Rig::restart_router() {
  router_->wind_down();
  settle();
}

void Rig::connect(ShardId shard, bool connected) {
  if (connected) {
    cut_off_.erase(shard);
    muted_.erase(shard);
    mail_.push_back({identity_.node, identity_.node, shard, Locate{}});
  } else {
    cut_off_.insert(shard);
    router_->receive(identity_.node, shard, LinkDown{});
  }
  settle();
}

void Rig::set_post(Post post) {
  post_ = Post::prompt;
  for (const Deliver& deliver : std::exchange(held_, {})) forward(deliver);
  post_ = post;
  settle();
}

void Rig::set_level(FeatureLevel level) {
  level_ = level;
  router_->set_level(level);
  for (const auto& replica : replicas_) replica->set_target({.level = level});
}

void Rig::flush() {
  for (const auto& replica : replicas_) replica->flush();
}

LogIndex Rig::entries() {
  LogIndex sum = 0;
  for (ShardId shard = 0; shard < shards(); ++shard) sum += storage_->logs().head(shard).last;
  return sum;
}

void Rig::start_replicas() {
  for (ShardId shard = 0; shard < shards(); ++shard) {
    const ReplicaOptions options{
        .raft = {identity_.node, seeds_.next()}, .shard = shard, .shards = shards()};
    StateStore& store = *stores_.emplace_back(storage_->open_state(shard));
    replicas_.push_back(std::make_unique<Replica>(options, storage_->logs(), store, now_));
    replicas_.back()->set_target({.level = level_});
  }
  settle();
}

/// Runs everything until nothing more happens at this instant.
void Rig::settle() {
  router_->set_time(now_.instant);
  int rounds = 0;
  for (busy_ = true; std::exchange(busy_, false);) {
    if (++rounds > 1000) throw std::logic_error{"the node is busy, and gets nowhere"};
    if (router_->has_wound_down()) router_ = router_->hand_over(seeds_.next());
    for (Envelope& envelope : router_->settle()) mail_.push_back(std::move(envelope));
    for (Envelope& envelope : std::exchange(mail_, {})) deliver(std::move(envelope));
    for (ShardId shard = 0; shard < shards(); ++shard) {
      Replica& replica = *replicas_[shard];
      const LogIndex applied = replica.applied();
      replica.propose(now_);
      carry_out(shard, replica.take_actions());
      replica.apply(now_);
      replica.propose(now_);
      carry_out(shard, replica.take_actions());
      busy_ |= replica.applied() != applied;
    }
    busy_ |= !mail_.empty();
  }
}

void Rig::carry_out(ShardId shard, Actions actions) {
  if (actions.write) {
    storage_->logs().write({*actions.write});
    replicas_[shard]->synced(actions.write->serial, low_on_space_, now_);
    busy_ = true;
  }
  std::ranges::move(actions.messages, std::back_inserter(mail_));
  for (const Watcher& watcher : actions.watchers) watched_.emplace(shard, watcher.queue);
  for (const Wake& wake : actions.wakes) {
    if (watched_.erase({shard, wake.queue}) > 0)
      mail_.push_back({identity_.node, identity_.node, shard, wake});
  }
  for (const Deliver& deliver : actions.deliveries) forward(deliver);
}

void Rig::forward(const Deliver& deliver) {
  if (post_ == Post::held) return held_.push_back(deliver);
  if (post_ == Post::twice) router_->start(++last_ticket_, Command{deliver}, [](Reply&&) {});
  router_->start(++last_ticket_, Command{deliver},
                 [this, from = deliver.from, to = deliver.to](Reply&& reply) {
                   replicas_[from]->delivered(to, reply);
                   busy_ = true;
                 });
  busy_ = true;
}

void Rig::deliver(Envelope envelope) {
  if (cut_off_.contains(envelope.shard)) return;
  busy_ = true;
  if (auto* message = std::get_if<ToReplica>(&envelope.body)) {
    return replicas_[envelope.shard]->receive(envelope.from, std::move(*message), now_);
  }
  auto& message = std::get<ToRouter>(envelope.body);
  if (envelope.to == other_node) {
    other_response_ = std::get<Response>(message);
  } else if (!muted_.contains(envelope.shard)) {
    router_->receive(envelope.from, envelope.shard, std::move(message));
  }
}

std::optional<Instant> Rig::deadline() {
  std::optional<Instant> earliest = router_->deadline();
  for (const auto& replica : replicas_) keep_earliest(earliest, replica->deadline(now_));
  return earliest;
}

}  // namespace muster::runtime::test
