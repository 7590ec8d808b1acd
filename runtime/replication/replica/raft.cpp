// The one file that knows libraft. Each "Guard" below works round a fault of version 0.22.1.
//
// The simulator (docs/simulation.md) passes with all of them, and fails without any one of these: a
// configuration's index, a refused pre-vote's term, an unheard promotion, an uncommitted demotion,
// entries below the snapshot, the sole voter's term, and the early TimeoutNow. The others come from
// reading or probing libraft, so a run that passes without one is no reason to drop it.

#include "runtime/replication/replica/raft.hpp"

#include <algorithm>
#include <span>
#include <stdexcept>

#include "runtime/model/overloaded.hpp"
#include "runtime/replication/replica/append_window.hpp"
#include "runtime/shard/table.hpp"

// raft.h's size checks define types inside sizeof, which C++ forbids.
#pragma GCC diagnostic push
#ifdef __clang__
#pragma GCC diagnostic ignored "-Wkeyword-macro"
#endif
#define static_assert(...) static_assert(true)
extern "C" {
#include <raft.h>
}
#undef static_assert
#pragma GCC diagnostic pop

namespace muster::runtime {
namespace {

/// How much later each further voter stands for election once the leader's connection has broken.
constexpr Millis candidate_spacing{120};
/// A replica that has just started listens for so many heartbeats before it believes in no leader.
constexpr int heartbeats_to_listen = 3;

raft_time to_raft(Instant time) {
  return std::chrono::floor<Millis>(time.time_since_epoch()).count();
}

/// The caller, or libraft once it has been given it, closes the result.
raft_configuration to_raft(const std::vector<Server>& servers) {
  raft_configuration configuration{};
  raft_configuration_init(&configuration);
  for (const Server& server : servers) {
    if (raft_configuration_add(&configuration, server.id, std::to_string(server.id).c_str(),
                               server.voter ? RAFT_VOTER : RAFT_STANDBY) != 0) {
      raft_configuration_close(&configuration);
      throw std::invalid_argument{"a configuration names a server twice"};
    }
  }
  return configuration;
}

raft_snapshot_metadata to_raft(const Manifest& manifest) {
  return {manifest.index, manifest.term, to_raft(manifest.configuration.servers),
          manifest.configuration.index};
}

/// Entries as libraft takes them. It reads their terms, and the data of configurations only.
class RaftEntries {
 public:
  RaftEntries() = default;
  RaftEntries(const RaftEntries&) = delete;
  ~RaftEntries() {
    for (const raft_entry& entry : entries_) raft_free(entry.buf.base);
  }

  void add(Term term) { entries_.push_back({.term = term, .type = RAFT_COMMAND}); }

  void add(const LogEntry& entry) {
    add(entry.term);
    if (entry.kind != LogEntry::Kind::configuration) return;
    raft_configuration configuration = to_raft(decode_stored<std::vector<Server>>(entry.data));
    entries_.back().type = RAFT_CHANGE;
    raft_configuration_encode(&configuration, &entries_.back().buf);
    raft_configuration_close(&configuration);
  }

  raft_entry* data() { return entries_.data(); }
  [[nodiscard]] unsigned size() const { return static_cast<unsigned>(entries_.size()); }

 private:
  std::vector<raft_entry> entries_;
};

}  // namespace

/// The part of `Raft` that speaks in libraft's types.
struct Raft::Core {
  explicit Core(Raft& owner) : self(owner), log(owner.log_) {
    raft_init(&raft, nullptr, nullptr, self.options_.self, "self");
    // Guard: even a silent tracer formats every message, into buffers that all shards share.
    raft.tracer = nullptr;
    raft_seed(&raft, static_cast<unsigned>(self.options_.seed));
    const auto election = static_cast<unsigned>(self.options_.election_timeout.count());
    raft_set_election_timeout(&raft, election);
    raft_set_heartbeat_timeout(&raft,
                               static_cast<unsigned>(self.options_.heartbeat_interval.count()));
    raft_set_install_snapshot_timeout(&raft, 2 * election);
    raft_set_pre_vote(&raft, true);
  }
  Core(const Core&) = delete;
  ~Core() { raft_close(&raft, nullptr); }

  /// `entries` are those that the event carries, which end at the log's new last index.
  raft_update step(raft_event event, std::span<const SharedEntry> entries = {}) {
    event.time = to_raft(self.now_);
    raft_update update{};
    if (const int error = raft_step(&raft, &event, &update)) {
      throw std::logic_error{std::string{"Raft refused a step: "} + raft_strerror(error)};
    }
    log.promise(raft_current_term(&raft), raft_voted_for(&raft));
    if ((update.flags & (RAFT_UPDATE_ENTRIES)) != 0) append(update, entries);
    if (raft_state(&raft) == RAFT_LEADER) {
      for (const Server& server : log.configuration().servers) send_entries(server.id);
    } else {
      awaited_snapshots.clear();
      followers.clear();
    }
    if ((update.flags & (RAFT_UPDATE_MESSAGES)) != 0) {
      for (const raft_message& message : std::span{update.messages.batch, update.messages.n})
        send(message);
    }
    return update;
  }

  void append(const raft_update& update, std::span<const SharedEntry> entries) {
    if (update.entries.batch == &raft.barrier) {
      raft_free(raft.barrier.buf.base);
      const auto barrier =
          std::make_shared<const LogEntry>(LogEntry{self.term(), LogEntry::Kind::barrier});
      log.append(update.entries.index, {&barrier, 1});
      return;
    }
    log.append(update.entries.index, entries.last(update.entries.n));
    // Guard: libraft gives a configuration the index of the first entry of its message, and rolls
    // back to the last one that was applied rather than to the one before it in the log.
    if (log.configuration().index >= update.entries.index) {
      raft.configuration_uncommitted_index = log.configuration().index;
      raft.configuration_committed_index = log.previous_configuration().index;
      raft_configuration_close(&raft.configuration_committed);
      raft.configuration_committed = to_raft(log.previous_configuration().servers);
    }
  }

  void send(const raft_message& message) {
    const auto post = [&](RaftMessage body) {
      self.outgoing_.push_back({message.server_id, std::move(body)});
    };
    switch (message.type) {
      case RAFT_REQUEST_VOTE: {
        const auto& m = message.request_vote;
        return post(
            RequestVote{m.term, m.last_log_index, m.last_log_term, m.pre_vote, m.disrupt_leader});
      }
      case RAFT_REQUEST_VOTE_RESULT: {
        // Guard: a refused pre-vote echoes the candidate's term, which so would never catch up.
        const auto& m = message.request_vote_result;
        return post(Vote{m.vote_granted ? m.term : std::max<Term>(m.term, self.term()), m.pre_vote,
                         m.vote_granted});
      }
      case RAFT_APPEND_ENTRIES: return beat(message.server_id, message.append_entries);
      case RAFT_APPEND_ENTRIES_RESULT: {
        const auto& m = message.append_entries_result;
        return post(Appended{m.term, m.rejected, m.last_log_index});
      }
      case RAFT_INSTALL_SNAPSHOT:
        awaited_snapshots[message.server_id] = message.install_snapshot.last_index;
        // What the log has dropped may still be on its way, and the rest can then follow it.
        if (!next_append(message.server_id)) self.snapshot_needs_.push_back(message.server_id);
        return;
      case RAFT_TIMEOUT_NOW: return;  // See `urge_transferee`.
    }
  }

  /// Guard: libraft sends its one TimeoutNow at the transferee's first progress, even if that still
  /// lacks entries and must ignore it. The shard then takes no write for an election timeout.
  void urge_transferee() {
    const NodeId transferee = raft_transferee(&raft);
    const LogIndex last = log.head().last;
    if (transferee == 0 || self.match_index(transferee) < last) return;
    const Term last_term = last < log.head().first ? raft.trail.snapshot.term : log.term_at(last);
    self.outgoing_.push_back({transferee, TimeoutNow{self.term(), last, last_term}});
  }

  /// Guard: libraft bounds what is under way only by a count, and sends it all again with every
  /// heartbeat once a server has been silent for one. So it is left to find where a server's log
  /// ends, and from there on an `AppendWindow` says what goes.
  void send_entries(NodeId to) {
    if (to == raft.id || !self.in_touch(to)) return;
    while (std::optional<Append> append = next_append(to)) {
      Follower& follower = followers[to];
      append->entries = follower.window.take(log, self.match_index(to), last_entry_for(to));
      if (append->entries.empty()) return;
      follower.sent_at = self.now_;
      self.outgoing_.push_back({to, std::move(*append)});
    }
  }

  /// In place of the message that libraft wants sent.
  void beat(NodeId to, const raft_append_entries& wanted) {
    std::optional<Append> append = next_append(to);
    Instant& sent_at = followers[to].sent_at;
    if (append && self.now_ < sent_at + self.options_.heartbeat_interval / 2) return;
    sent_at = self.now_;
    self.outgoing_.push_back({to, append ? std::move(*append) : probe(to, wanted)});
  }

  /// Without its entries. There is none unless the server's log is known to lead up to this one.
  [[nodiscard]] std::optional<Append> next_append(NodeId to) {
    const LogIndex match = self.match_index(to);
    const LogIndex previous = followers[to].window.position(match);
    const bool in_log = previous >= log.head().first;
    if (match == 0 || (!in_log && previous != raft.trail.snapshot.index)) return std::nullopt;
    return Append{self.term(), previous, in_log ? log.term_at(previous) : raft.trail.snapshot.term,
                  raft_commit_index(&raft)};
  }

  /// It may be rejected, and is repeated until it is answered. So it takes only small entries.
  [[nodiscard]] Append probe(NodeId to, const raft_append_entries& m) const {
    Append append{m.term, m.prev_log_index, m.prev_log_term, m.leader_commit};
    if (!self.in_touch(to)) return append;
    const LogIndex last = std::min<LogIndex>(m.prev_log_index + m.n_entries, last_entry_for(to));
    for (LogIndex index = m.prev_log_index + 1;
         index <= last && log.bytes_between(m.prev_log_index, index) <= AppendWindow::cheap_bytes;
         ++index) {
      append.entries.push_back(log.at(index));
    }
    return append;
  }

  /// Guard: a server stops standing for election once it has its own demotion, committed or not. If
  /// it alone had that entry it would refuse every candidate too, so it is told after the commit.
  [[nodiscard]] LogIndex last_entry_for(NodeId server) const {
    const Configuration& group = log.configuration();
    const bool being_demoted = group.index > raft_commit_index(&raft) && !group.votes(server) &&
                               log.previous_configuration().votes(server);
    return being_demoted ? group.index - 1 : log.head().last;
  }

  raft_update deliver(NodeId from, raft_message message,
                      std::span<const SharedEntry> entries = {}) {
    message.server_id = from;
    message.server_address = "peer";
    raft_event event{.type = RAFT_RECEIVE};
    event.receive.message = &message;
    return step(event, entries);
  }

  /// Returns false for a message from a leader of an older term.
  bool admit_leader(NodeId from, Term term) {
    if (term < self.term()) {
      // Guard: libraft's own reply has an uninitialised index, which a re-elected sender takes for
      // what this replica has stored.
      self.outgoing_.push_back({from, Appended{.term = self.term()}});
      return false;
    }
    self.heard_leader_ = self.now_;
    return true;
  }

  void receive(NodeId from, const RequestVote& m) {
    // Or one broken connection would be enough to depose a leader that is well.
    if (m.pre_vote && self.now_ < listens_until) return;
    // Guard: a server that is not a voter never forgets its leader, and so refuses all candidates.
    const bool leader_silent =
        raft_state(&raft) == RAFT_FOLLOWER &&
        (!self.heard_leader_ || self.now_ > *self.heard_leader_ + self.options_.election_timeout);
    raft_message message{.type = RAFT_REQUEST_VOTE};
    message.request_vote = {
        2, m.term, from, m.last_index, m.last_term, m.disrupt_leader || leader_silent, m.pre_vote};
    // Guard: a server that has not yet heard of its promotion refuses to vote.
    const std::span servers{raft.configuration.servers, raft.configuration.n};
    const auto own = std::ranges::find(servers, raft.id, &raft_server::id);
    const int role = own != servers.end() ? std::exchange(own->role, RAFT_VOTER) : 0;
    deliver(from, message);
    if (own != servers.end()) own->role = role;
  }

  void receive(NodeId from, const Vote& m) {
    // Guard: libraft reads a candidate's part of a union whatever its state. By the luck of an
    // address, a follower takes up the term of its own refused pre-vote, and deposes its leader.
    if (raft_state(&raft) != RAFT_CANDIDATE) return;
    raft_message message{.type = RAFT_REQUEST_VOTE_RESULT};
    message.request_vote_result = {
        .version = 2, .term = m.term, .vote_granted = m.granted, .pre_vote = m.pre_vote};
    deliver(from, message);
  }

  void receive(NodeId from, Append& m) {
    if (!admit_leader(from, m.term)) return;
    std::span<const SharedEntry> entries{m.entries};
    // Guard: libraft rejects entries that its snapshot covers, and is then sent older ones for
    // ever.
    if (const auto& snapshot = raft.trail.snapshot; m.previous_index < snapshot.index) {
      entries =
          entries.subspan(std::min<std::size_t>(entries.size(), snapshot.index - m.previous_index));
      m.previous_index = snapshot.index;
      m.previous_term = snapshot.term;
    }
    RaftEntries converted;
    for (const SharedEntry& entry : entries) converted.add(*entry);
    raft_message message{.type = RAFT_APPEND_ENTRIES};
    message.append_entries = {0,        m.term,           m.previous_index, m.previous_term,
                              m.commit, converted.data(), converted.size()};
    deliver(from, message, entries);
  }

  void receive(NodeId from, Appended m) {
    // Guard: a late rejection would move the next index below the match index.
    if (m.rejected != 0 && m.term <= self.term()) {
      if (m.rejected <= self.match_index(from)) return;
      m.last_index = std::max(m.last_index, self.match_index(from));
      reject_awaited_snapshot(from, m);
      if (const auto follower = followers.find(from);
          follower != followers.end() && m.term == self.term()) {
        follower->second.window.rejected(log, self.match_index(from), self.now_);
      }
    }
    raft_message message{.type = RAFT_APPEND_ENTRIES_RESULT};
    message.append_entries_result = {
        .version = 2, .term = m.term, .rejected = m.rejected, .last_log_index = m.last_index};
    deliver(from, message);
    if (from == raft_transferee(&raft)) urge_transferee();
  }

  /// Guard: while libraft awaits a snapshot it heeds only a rejection of that snapshot's index, but
  /// its heartbeats move on with each checkpoint. A server whose transfer has failed, or has
  /// brought an older snapshot, would be sent nothing more until the install timed out.
  void reject_awaited_snapshot(NodeId from, Appended& rejection) {
    const auto awaited = awaited_snapshots.extract(from);
    if (awaited && rejection.last_index < awaited.mapped()) rejection.rejected = awaited.mapped();
  }

  void receive(NodeId from, const TimeoutNow& m) {
    // Guard: libraft assumes that a candidate has no write under way.
    if (log.durable() < log.head().last) return;
    prepare_to_stand();
    raft_message message{.type = RAFT_TIMEOUT_NOW};
    message.timeout_now = {0, m.term, m.last_index, m.last_term};
    deliver(from, message);
  }

  /// Guard: a sole voter elects itself without a new term. After a crash it could then write a
  /// second entry with the index and term of one that only a standby had stored.
  void prepare_to_stand() {
    if (raft_state(&raft) != RAFT_FOLLOWER || !is_sole_voter()) return;
    ++raft.current_term;
    raft.voted_for = raft.id;
  }

  [[nodiscard]] bool is_sole_voter() const {
    return log.configuration().voters() == 1 && log.configuration().votes(raft.id);
  }

  struct Follower {
    AppendWindow window;
    Instant sent_at;
  };

  Raft& self;
  Log& log;
  struct raft raft {};
  Instant listens_until;
  std::map<NodeId, LogIndex> awaited_snapshots;
  std::map<NodeId, Follower> followers;
};

Raft::Raft(const RaftOptions& options, Log& log, const Manifest& applied, Instant now)
    : options_(options), log_(log), now_(now) {
  start(applied);
}

void Raft::start_empty() {
  log_.restart_after({});
  outgoing_.clear();
  start({});
}

void Raft::start(const Manifest& applied) {
  core_ = std::make_unique<Core>(*this);
  core_->listens_until = now_ + heartbeats_to_listen * options_.heartbeat_interval;
  RaftEntries converted;
  for (LogIndex index = log_.head().first; index <= log_.head().last; ++index) {
    if (log_.kind_at(index) == LogEntry::Kind::configuration) {
      converted.add(*log_.at(index));
    } else {
      converted.add(log_.term_at(index));
    }
  }
  if (core_->is_sole_voter()) log_.promise(term() + 1, options_.self);  // See `prepare_to_stand`.
  raft_snapshot_metadata metadata = to_raft(applied);
  raft_event event{.type = RAFT_START};
  event.start = {term(),
                 log_.head().voted_for,
                 applied.index > 0 ? &metadata : nullptr,
                 log_.head().first,
                 converted.data(),
                 converted.size()};
  core_->step(event);
}

Raft::~Raft() = default;

bool Raft::leading() const { return raft_state(&core_->raft) == RAFT_LEADER; }

LogIndex Raft::applicable() const {
  return std::min<LogIndex>(raft_commit_index(&core_->raft), log_.durable());
}

bool Raft::can_submit() const { return leading() && raft_transferee(&core_->raft) == 0; }

bool Raft::configuration_settled() const {
  return core_->raft.configuration_uncommitted_index == 0;
}

LogIndex Raft::match_index(NodeId server) const {
  raft_index index = 0;
  return raft_match_index(&core_->raft, server, &index) == 0 ? index : 0;
}

bool Raft::in_touch(NodeId server) const {
  const auto heard = heard_.find(server);
  return heard != heard_.end() && now_ < heard->second + options_.election_timeout;
}

std::optional<Instant> Raft::deadline() const {
  const Configuration& group = log_.configuration();
  if (leading() ? group.servers.size() == 1 : !group.votes(options_.self)) return std::nullopt;
  return Instant{Millis{raft_timeout(&core_->raft)}};
}

void Raft::set_time(Instant now) { now_ = now; }

void Raft::advance() {
  if (const auto due = deadline(); !due || now_ < *due) return;
  core_->prepare_to_stand();
  core_->step({.type = RAFT_TIMEOUT});
}

void Raft::receive(NodeId from, RaftMessage message) {
  heard_[from] = now_;
  std::visit([&](auto& each) { core_->receive(from, each); }, message);
}

void Raft::synced(std::uint64_t serial) {
  const LogIndex before = log_.durable();
  log_.synced(serial);
  if (log_.durable() == before) return;
  raft_event event{.type = RAFT_PERSISTED_ENTRIES};
  event.persisted_entries.index = log_.durable();
  core_->step(event);
}

void Raft::lost(NodeId node) {
  heard_.erase(node);
  struct raft& raft = core_->raft;
  if (raft_state(&raft) != RAFT_FOLLOWER || raft.follower_state.current_leader.id != node) return;
  heard_leader_.reset();
  core_->listens_until = {};
  // The voters take turns, so that they do not split the vote. If the leader is in fact alive, its
  // next heartbeat or the others' refusal of the pre-vote calls this off.
  Millis wait = candidate_spacing / 4;
  for (const Server& server : log_.configuration().servers) {
    if (server.voter && server.id != node && server.id < options_.self) wait += candidate_spacing;
  }
  // The timer is wound on rather than shortened, so that a heartbeat gives it its full time again.
  raft.election_timer_start =
      to_raft(now_ + wait) - raft.follower_state.randomized_election_timeout;
}

void Raft::underway(NodeId server) {
  if (!leading() || log_.configuration().find(server) == nullptr) return;
  core_->followers[server].window.underway(now_);
  outgoing_.push_back({server, Append{.term = term()}});  // Its answer keeps the quorum, too.
}

LogIndex Raft::submit(LogEntry::Kind kind, std::string data) {
  const auto entry = std::make_shared<const LogEntry>(LogEntry{term(), kind, std::move(data)});
  RaftEntries converted;
  converted.add(*entry);
  raft_event event{.type = RAFT_SUBMIT};
  event.submit = {converted.data(), 1};
  core_->step(event, {&entry, 1});
  return log_.head().last;
}

void Raft::transfer_leadership(NodeId voter) {
  raft_event event{.type = RAFT_TRANSFER};
  event.transfer.server_id = voter;
  core_->step(event);
  core_->urge_transferee();
}

void Raft::configuration_applied(const Configuration& configuration) {
  raft_event event{.type = RAFT_CONFIGURATION};
  event.configuration = {configuration.index, to_raft(configuration.servers)};
  core_->step(event);
}

void Raft::compact(const Manifest& durable, LogIndex keep_from) {
  if (durable.index < std::max<LogIndex>(log_.head().first, core_->raft.trail.snapshot.index))
    return;
  keep_from = std::clamp(keep_from, log_.head().first, durable.index + 1);
  raft_event event{.type = RAFT_SNAPSHOT};
  event.snapshot = {to_raft(durable), static_cast<unsigned>(durable.index + 1 - keep_from)};
  core_->step(event);
  log_.cut(keep_from);
}

void Raft::offer_snapshot(NodeId from, Term term, const Manifest& manifest,
                          const std::function<void()>& install) {
  if (!core_->admit_leader(from, term)) return;
  raft_message message{.type = RAFT_INSTALL_SNAPSHOT};
  message.install_snapshot = {.term = term,
                              .last_index = manifest.index,
                              .last_term = manifest.term,
                              .conf = to_raft(manifest.configuration.servers),
                              .conf_index = manifest.configuration.index};
  const raft_update update = core_->deliver(from, message);
  if ((update.flags & (RAFT_UPDATE_SNAPSHOT)) == 0) return;
  install();
  log_.restart_after(manifest);
  raft_event event{.type = RAFT_PERSISTED_SNAPSHOT};
  event.persisted_snapshot = {update.snapshot.metadata, 0, true};
  core_->step(event);
}

std::vector<Raft::Outgoing> Raft::take_messages() {
  if (!log_.promises_durable()) return {};
  return std::exchange(outgoing_, {});
}

}  // namespace muster::runtime
