#include "runtime/replication/replica/replica.hpp"

#include "runtime/model/overloaded.hpp"
#include "runtime/replication/validation.hpp"
#include "runtime/shard/machine.hpp"

namespace muster::runtime {
namespace {

/// How soon a store that has asked to wait is asked again.
constexpr Millis store_poll{5};
/// A shard with little to do would otherwise keep its cache, and the space of all that is erased
/// in it, for ever.
constexpr Millis tidy_after{5000};
/// It then makes a checkpoint of this share of the usual log.
constexpr std::size_t untidy_share = 8;
/// What applying an entry counts as beyond its size, so that runs of tiny ones are bounded too.
constexpr std::size_t apply_overhead = 512;
/// After this much, Raft's messages get a turn.
constexpr std::size_t apply_slice_bytes = 2 << 20;
constexpr Millis checkpoint_poll{100};
constexpr Millis probe_interval{1000};
/// For a server that has yet to answer. A disk that has gone back is so found before an election.
constexpr Millis probe_retry{100};

Manifest manifest_of(const Header& header) {
  Manifest manifest{header.applied_index, header.applied_term};
  if (header.applied_index > 0)
    manifest.configuration = decode_stored<Configuration>(header.configuration);
  return manifest;
}

}  // namespace

Replica::Replica(const ReplicaOptions& options, LogStore& logs, StateStore& store, Now now,
                 Marks marks)
    : options_(options),
      store_(store),
      random_(options.raft.seed),
      state_(std::make_unique<State>(store, options.shard, options.shards, options.budget_bytes)),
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
  const Overloaded handle{[&](RaftMessage& raft) { raft_.receive(from, std::move(raft)); },
                          [&](SnapshotChunk& chunk) { receive_chunk(from, chunk); },
                          [&](SnapshotAck& ack) {
                            if (const auto sender = senders_.find(from); sender != senders_.end()) {
                              sender->second.acknowledged(ack, now.instant);
                            }
                          },
                          [&](Request& request) {
                            leader_ ? leader_->accept(from, std::move(request))
                                    : send(from, NotLeading{});
                          },
                          [&](Underway& news) { underway(from, news.kind, now.instant); },
                          [&](AskToLeave& ask) { dismiss(from, ask); },
                          [&](Dismissal& dismissal) { leave(dismissal); },
                          [&](LinkDown&) {
                            raft_.lost(from);
                            timekeeper_.lost(from);
                          },
                          [&](Probe& probe) { answer_probe(from, probe, now); },
                          [&](ProbeReply& reply) { receive_probe_reply(from, reply, now.instant); },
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
  send_probes(now.instant);
  follow_role(now);
  if (leader_) {
    if (!waits_for_store_) leader_->propose(corrected(now), low_on_space_, target_.level);
    const auto error = [&](NodeId node) {
      return timekeeper_.error_of(node, state_->header.time, now);
    };
    reconfigurer_.act(target_, std::ref(error), now.instant);
  }
  send_snapshots(now);
  ask_to_leave(now.instant);
}

void Replica::apply(Now now) {
  raft_.set_time(now.instant);
  checkpoint(now);  // For the entries of the last call, whose answers have left by now.
  waits_for_store_ = store_.asks_to_wait();
  if (leader_ && applied() < applicable()) now = corrected(now);
  const std::size_t limit = bytes_since_checkpoint_ + apply_slice_bytes;
  // A backlog of ticks is small in the log, however much they copy.
  while (applied() < applicable() && bytes_since_checkpoint_ < limit &&
         state_->copied_bytes < options_.cache_bytes) {
    apply_next(now);
  }
  log_.release(applied());
}

bool Replica::has_work_to_apply() const { return applied() < applicable() || cache_is_full(); }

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
  keep_earliest(earliest, tidy_at_);
  keep_earliest(earliest, departure_.deadline());
  keep_earliest(earliest, look_for_checkpoint_at_);
  keep_earliest(earliest, probe_at_);
  if (leader_) keep_earliest(earliest, leader_->deadline(corrected(now)));
  return earliest;
}

ReplicaStatus Replica::status() const {
  return {raft_.term(), leader_.has_value(), raft_.configuration_settled(),
          log_.configuration().servers};
}

Micros Replica::clock_error(Now now) const { return now.wall - corrected(now).wall; }

void Replica::flush() {
  state_->flush();
  unflushed_bytes_ = 0;
}

LogIndex Replica::applicable() const {
  return waits_for_store_ || (leader_ && leader_->paused()) ? applied() : raft_.applicable();
}

bool Replica::cache_is_full() const {
  return state_->weight() + unflushed_bytes_ >= options_.cache_bytes;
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

Now Replica::corrected(Now now) const {
  return {now.instant, timekeeper_.wall(state_->header.time, now)};
}

void Replica::send_probes(Instant now) {
  const Configuration& group = log_.configuration();
  if (target_.level < Probe::needs_level || group.servers.size() <= 1 ||
      group.find(options_.raft.self) == nullptr) {
    return probe_at_.reset();
  }
  if (probe_at_ > now) return;
  const bool all = now >= probe_all_at_;
  if (all) probe_all_at_ = now + probe_interval;
  probe_at_ = probe_all_at_;
  for (const Server& server : group.servers) {
    if (server.id == options_.raft.self) continue;
    const bool unread = !timekeeper_.has_read(server.id, now);
    if (unread) keep_earliest(probe_at_, now + probe_retry);
    if (all || unread) send(server.id, Probe{now.time_since_epoch(), rollback_.seen(server.id)});
  }
}

void Replica::answer_probe(NodeId from, const Probe& probe, Now now) {
  if (!lacks_what_it_had()) rollback_.check_seen(probe.seen, state_->header);
  ProbeReply reply{probe.asked, rollback_.seen(from), marks().own, now.wall,
                   timekeeper_.elapsed(now.instant)};
  if (leader_) {
    reply.leads_in = leader_->term();
    reply.tenures = *state_->header.tenures;
  }
  send(from, std::move(reply));
}

void Replica::receive_probe_reply(NodeId from, const ProbeReply& reply, Instant now) {
  if (!lacks_what_it_had()) rollback_.check_seen(reply.seen, state_->header);
  if (reply.leads_in >= raft_.term() && !raft_.leading())
    rollback_.check_tenures(reply.tenures, state_->header);
  rollback_.saw(from, reply.own);
  timekeeper_.heard(from, reply, now);
}

void Replica::apply_next(Now now) {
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
  unflushed_bytes_ += entry->data.size();
  bytes_since_checkpoint_ += entry->data.size() + apply_overhead;
  if (!tidy_at_) tidy_at_ = now.instant + tidy_after;
  if (leader_) leader_->applied(now, effects);
}

/// To go on by the rules of a lower level would be to diverge.
void Replica::require_support(FeatureLevel level) const {
  if (level > options_.supports) throw StorageFault{beyond_support(level, options_.supports)};
}

/// State is written behind the log and unsynced, so the log is only cut below what a flush of the
/// store has made durable.
void Replica::checkpoint(Now now) {
  const bool tidies = tidy_at_ && now.instant >= *tidy_at_;
  if (tidies) tidy(now.instant);
  const bool due =
      bytes_since_checkpoint_ >= options_.checkpoint_bytes / (tidies ? untidy_share : 1);
  if (due || cache_is_full()) flush();
  if (due) {
    store_.start_flush();
    bytes_since_checkpoint_ = 0;
    checkpoint_index_ = applied();
    look_for_checkpoint_at_ = look_for_checkpoint_at_.value_or(now.instant + checkpoint_poll);
  }
  if (!look_for_checkpoint_at_ || now.instant < *look_for_checkpoint_at_) return;
  const Manifest durable = manifest_of(state_->durable_header());
  raft_.compact(durable, first_needed_entry());
  look_for_checkpoint_at_ = now.instant + checkpoint_poll;
  if (durable.index >= checkpoint_index_) look_for_checkpoint_at_.reset();
}

void Replica::tidy(Instant now) {
  flush();
  const bool alone = log_.configuration().servers.size() <= 1;
  const std::size_t tail = alone ? 0 : options_.trailing_bytes;
  if (log_.head().first < log_.start_of_tail(tail + options_.checkpoint_bytes / untidy_share))
    look_for_checkpoint_at_ = now;
  // What is kept for a server that is catching up is cut once it has.
  const bool held_back = first_needed_entry() < log_.start_of_tail(tail);
  tidy_at_ = held_back ? std::optional{now + tidy_after} : std::nullopt;
}

/// The first entry that another server may yet ask for.
LogIndex Replica::first_needed_entry() const {
  const std::vector<Server>& servers = log_.configuration().servers;
  LogIndex first = log_.start_of_tail(servers.size() > 1 ? options_.trailing_bytes : 0);
  for (const Server& server : servers) {
    // One that is being sent a snapshot matches nothing, and so keeps all that will follow it.
    if (raft_.leading() && raft_.in_touch(server.id))
      first = std::min(first, raft_.match_index(server.id));
  }
  return std::max(first, log_.start_of_tail(options_.catch_up_bytes));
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
      state_ =
          std::make_unique<State>(store_, options_.shard, options_.shards, options_.budget_bytes);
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
  state_ = std::make_unique<State>(store_, options_.shard, options_.shards, options_.budget_bytes);
  unflushed_bytes_ = bytes_since_checkpoint_ = checkpoint_index_ = 0;
  look_for_checkpoint_at_ = tidy_at_ = std::nullopt;
  raft_.start_empty();
  rollback_.start_empty();
  actions_.dropped_copy = true;
}

bool Replica::lacks_what_it_had() const { return log_.head().last < store_.installed_index(); }

void Replica::send(NodeId to, std::variant<ToReplica, ToRouter> message) {
  actions_.messages.push_back({options_.raft.self, to, options_.shard, std::move(message)});
}

}  // namespace muster::runtime
