#include "runtime/replication/replica/replica.hpp"

#include "runtime/model/overloaded.hpp"
#include "runtime/replication/validation.hpp"
#include "runtime/shard/machine.hpp"

namespace muster::runtime {
namespace {

/// How soon a store that has asked to wait is asked again.
constexpr Millis store_poll{5};
/// After this much, Raft's messages get a turn.
constexpr std::size_t apply_slice_bytes = 2 << 20;

}  // namespace

Replica::Replica(const ReplicaOptions& options, LogStore& logs, StateStore& store, Now now,
                 Marks marks)
    : options_(options),
      store_(store),
      random_(options.raft.seed),
      state_(load_state()),
      log_(logs, options.shard, manifest_of(state_->header),
           was_installed(applied(), store.installed_index(), logs.head(options.shard))),
      raft_(options.raft, log_, manifest_of(state_->header), now.instant),
      rollback_(options.raft.self, options.shard, log_, std::move(marks)),
      receiver_(store) {
  require_support(state_->header.level);
}

void Replica::receive(NodeId from, ToReplica message, Now now) {
  if (from != options_.raft.self && !admit(from, message)) return;
  raft_.set_time(now.instant);
  const auto* append = std::get_if<Append>(std::get_if<RaftMessage>(&message));
  if (append != nullptr || std::holds_alternative<SnapshotChunk>(message)) departure_.call_off();
  if (append != nullptr && append->term >= raft_.term())
    rollback_.check_entries(*append, state_->header);
  const Overloaded handle{
      [&](RaftMessage& raft) { raft_.receive(from, std::move(raft)); },
      [&](SnapshotChunk& chunk) { receive_chunk(from, chunk); },
      [&](SnapshotAck& ack) {
        if (const auto sender = senders_.find(from); sender != senders_.end())
          sender->second.acknowledged(ack, now.instant);
      },
      [&](Request& request) {
        leader_ ? leader_->accept(from, std::move(request)) : send(from, NotLeading{});
      },
      [&](Underway& news) { underway(from, news.kind, now.instant); },
      [&](AskToLeave& ask) { dismiss(from, ask); },
      [&](Dismissal& dismissal) { leave(dismissal); },
      [&](LinkDown&) {
        raft_.lost(from);
        timekeeper_.lost(from);
      },
      [&](Probe& probe) {
        check_seen(probe.seen);
        send(from, probes_.answer(from, probe, state_->header, leader_ ? leader_->term() : 0, now));
      },
      [&](ProbeReply& reply) {
        check_seen(reply.seen);
        if (reply.leads_in >= raft_.term() && !raft_.leading())
          rollback_.check_tenures(reply.tenures, state_->header);
        probes_.receive(from, reply, now.instant);
      },
      [&](Resume& resume) {
        if (leader_) leader_->resume(resume.id);
      },
      [&](Locate&) {
        if (leader_) send(from, Leading{leader_->term()});
      }};
  std::visit(handle, message);
  follow_role(now);
}

void Replica::synced(std::uint64_t serial, bool low_on_space, Now now) {
  raft_.set_time(now.instant);
  raft_.synced(serial);
  low_on_space_ = low_on_space;
}

void Replica::delivered(ShardId to, const Reply& reply) {
  if (leader_) leader_->delivered(to, reply);
}

void Replica::set_target(GroupTarget target) {
  target_ = std::move(target);
  if (target_.level >= Probe::needs_level) timekeeper_.consult_peers();
}

void Replica::propose(Now now) {
  raft_.set_time(now.instant);
  raft_.advance();
  for (auto& [server, probe] : probes_.take_due(target_.level, now.instant)) send(server, probe);
  follow_role(now);
  if (leader_) {
    clock_error_ = clock_error(now);
    if (!waits_for_store_) leader_->propose(corrected(now), low_on_space_, target_.level);
    const auto error = [&](NodeId node) {
      const auto clock = timekeeper_.clock_of(node, now);
      return clock ? *clock - corrected(now).wall : Micros{0};
    };
    reconfigurer_.act(target_, std::ref(error), now.instant);
  }
  send_snapshots(now);
  ask_to_leave(now.instant);
}

void Replica::apply(Now now) {
  raft_.set_time(now.instant);
  // For the entries of the last call, whose answers have left by now.
  checkpoints_.advance(*state_, now.instant);
  waits_for_store_ = store_.asks_to_wait();
  // A backlog of ticks is small in the log, however much they copy.
  for (std::size_t bytes = 0; applied() < applicable() && bytes < apply_slice_bytes &&
                              state_->copied_bytes < options_.cache_bytes;) {
    bytes += checkpoints_.applied(apply_next(now), now.instant);
  }
  log_.release(applied());
}

bool Replica::has_work_to_apply() const {
  return applied() < applicable() || checkpoints_.cache_is_full(*state_);
}

Actions Replica::take_actions() {
  actions_.write = log_.take_write();
  actions_.marked = rollback_.update(state_->header, raft_);
  for (Raft::Outgoing& outgoing : raft_.take_messages())
    send(outgoing.to, std::move(outgoing.message));
  return std::exchange(actions_, {});
}

std::optional<Instant> Replica::deadline(Now now) {
  if (has_work_to_apply()) return now.instant;
  if (waits_for_store_) return now.instant + store_poll;
  std::optional<Instant> earliest = raft_.deadline();
  keep_earliest(earliest, checkpoints_.deadline());
  keep_earliest(earliest, departure_.deadline());
  keep_earliest(earliest, probes_.deadline());
  if (leader_) keep_earliest(earliest, leader_->deadline(corrected(now)));
  return earliest;
}

ReplicaStatus Replica::status() const {
  return {raft_.term(), leader_.has_value(), raft_.configuration_settled(),
          log_.configuration().servers};
}

Micros Replica::clock_error(Now now) const {
  return now.wall - timekeeper_.wall(state_->header.time, now);
}

LogIndex Replica::applicable() const {
  return waits_for_store_ || (leader_ && leader_->paused()) ? applied() : raft_.applicable();
}

/// Whether a correct node can have sent it.
bool Replica::admit(NodeId from, const ToReplica& message) {
  const auto is_rival = [&](Term term) { return raft_.leading() && term == raft_.term(); };
  if (const auto* raft = std::get_if<RaftMessage>(&message)) {
    if (std::holds_alternative<RequestVote>(*raft) && lacks_what_it_had()) return false;
    const auto* append = std::get_if<Append>(raft);
    return is_valid(*raft) && (append == nullptr || !is_rival(append->term));
  }
  if (const auto* chunk = std::get_if<SnapshotChunk>(&message))
    return is_valid(*chunk) && !is_rival(chunk->term);
  if (const auto* reply = std::get_if<ProbeReply>(&message)) return is_valid(*reply);
  const auto* request = std::get_if<Request>(&message);
  if (request == nullptr || !leader_ || is_valid(*request)) return true;
  // Its session cannot get past this batch, so its router must open another.
  send(from, Response{.session = request->batch.session, .tag = request->tag, .expired = true});
  return false;
}

/// A new leader may not know all that is committed. Once an entry of its own term has been applied,
/// it does.
void Replica::follow_role(Now now) {
  if (leader_ && (!raft_.leading() || raft_.term() != leader_->term())) {
    leader_.reset();
    send(every_node, NotLeading{});
  }
  if (!raft_.leading()) senders_.clear();
  if (leader_ || !raft_.can_submit()) return;
  if (state_->header.applied_term == raft_.term()) {
    begin_leading(now);
  } else if (std::exchange(barrier_term_, raft_.term()) != raft_.term()) {
    raft_.submit(LogEntry::Kind::barrier, {});
  }
}

void Replica::begin_leading(Now now) {
  const LogTime& last = state_->header.time;
  const bool after_outage = !timekeeper_.elapsed(now.instant) && last.wall != WallTime{};
  const auto time = timekeeper_.resume(last, now);
  if (!time) return;
  if (after_outage)
    actions_.outage = std::min(time->elapsed - last.elapsed, time->wall - last.wall);
  leader_.emplace(options_.raft.self, *state_, raft_, log_, actions_, now.instant, *time,
                  random_.next());
}

std::unique_ptr<State> Replica::load_state() {
  return std::make_unique<State>(store_, options_.shard, options_.shards, options_.budget_bytes);
}

/// A replica that is being filled again has less than it had, and that is no fault.
void Replica::check_seen(const Mark& mark) {
  if (!lacks_what_it_had()) rollback_.check_seen(mark, state_->header);
}

/// Returns the entry's size.
std::size_t Replica::apply_next(Now now) {
  Header& header = state_->header;
  const SharedEntry entry = log_.at(header.applied_index + 1);
  std::vector<Effect> effects;
  ++header.applied_index;
  header.applied_term = entry->term;
  if (entry->kind == LogEntry::Kind::commands) {
    const auto commands = decode_stored<Entry>(entry->data);
    require_support(commands.level);
    effects = runtime::apply(*state_, commands);
  } else if (entry->kind == LogEntry::Kind::configuration) {
    const Configuration group{decode_stored<std::vector<Server>>(entry->data),
                              header.applied_index};
    header.configuration = encode(group);
    raft_.configuration_applied(group);
  }
  if (leader_) leader_->applied(corrected(now), effects);
  return entry->data.size();
}

/// To go on by the rules of a lower level would be to diverge.
void Replica::require_support(FeatureLevel level) const {
  if (level > options_.supports) throw StorageFault{beyond_support(level, options_.supports)};
}

void Replica::underway(NodeId server, ChannelKind kind, Instant now) {
  if (kind == ChannelKind::entries) {
    raft_.underway(server);
    if (leader_) leader_->reassure_routers();
  } else if (const auto sender = senders_.find(server); sender != senders_.end()) {
    sender->second.underway(now);
  }
}

void Replica::receive_chunk(NodeId from, const SnapshotChunk& chunk) {
  if (chunk.term < raft_.term()) return;
  // Installing it would forget how much this replica once had.
  if (applied() < store_.installed_index() && chunk.manifest.index < store_.installed_index())
    return send(from, SnapshotAck{chunk.transfer, 0});
  if (store_.asks_to_wait()) return;  // Its sender will repeat it.
  if (const auto header = State::header_among(chunk.pairs))
    rollback_.check_tenures(*header->tenures, state_->header);
  if (receiver_.receive(chunk)) {
    raft_.offer_snapshot(from, chunk.term, chunk.manifest, [&] {
      leader_.reset();
      store_.install_staged(chunk.manifest.index);
      state_ = load_state();
      actions_.installed_snapshot = true;
    });
    store_.clear_staged();
    require_support(state_->header.level);
  }
  send(from, receiver_.ack(chunk));
}

void Replica::send_snapshots(Now now) {
  std::erase_if(senders_, [&](const auto& slot) {
    const auto& [server, sender] = slot;
    // A rejection from just before an install starts another snapshot, which is then not needed.
    const bool needless = raft_.match_index(server) >= std::min(log_.head().first, sender.index());
    // The log moves on while a server is away, and may no longer continue its snapshot.
    const bool outdated = sender.index() + 1 < log_.head().first;
    return needless || outdated || sender.over(now.instant);
  });
  for (const NodeId server : raft_.take_snapshot_needs()) {
    if (!raft_.leading() || senders_.contains(server)) continue;
    flush();
    senders_.try_emplace(server, store_.open_snapshot(), raft_.term(), random_.next(),
                         manifest_of(state_->header), options_.snapshot_chunk_bytes, now.instant);
  }
  for (auto& [server, sender] : senders_) {
    if (auto chunk = sender.take_chunk(now.instant)) send(server, std::move(*chunk));
  }
}

void Replica::ask_to_leave(Instant now) {
  const std::vector<NodeId>& wanted = target_.voters;
  if (target_.level < AskToLeave::needs_level || wanted.empty() || raft_.leading() ||
      std::ranges::count(wanted, options_.raft.self) > 0 ||
      (log_.head().last == 0 && !receiver_.has_begun())) {
    return departure_.call_off();
  }
  if (const auto question = departure_.take_question(now, random_)) {
    for (const NodeId server : wanted) send(server, *question);
  }
}

void Replica::dismiss(NodeId server, const AskToLeave& ask) {
  if (leader_ && raft_.configuration_settled() && log_.configuration().find(server) == nullptr)
    send(server, Dismissal{ask.question, leader_->term(), applied()});
}

/// The store keeps the dismissal's index, as that of the empty snapshot that it installs.
void Replica::leave(const Dismissal& dismissal) {
  if (!departure_.is_answered_by(dismissal) || raft_.leading() || dismissal.term < raft_.term() ||
      dismissal.index < std::max(log_.head().last, store_.installed_index())) {
    return;
  }
  departure_.call_off();
  receiver_.abandon();
  store_.install_staged(dismissal.index);
  store_.clear_staged();
  state_ = load_state();
  checkpoints_.start_empty();
  raft_.start_empty();
  rollback_.start_empty();
  actions_.dropped_copy = true;
}

bool Replica::lacks_what_it_had() const { return log_.head().last < store_.installed_index(); }

void Replica::send(NodeId to, std::variant<ToReplica, ToRouter> message) {
  actions_.messages.push_back({options_.raft.self, to, options_.shard, std::move(message)});
}

}  // namespace muster::runtime
