// Messages from peers, fed to a node's router and replicas. The node leads shard 0, to which it is
// adding node 2, and has yet to hear of shard 1. Nothing may throw or hang, and each operation is
// answered exactly once.
//
// Raft trusts a leader with what it replicates, so entries and snapshots get harmless contents.

#include <deque>

#include "runtime/replication/replica/replica.hpp"
#include "runtime/replication/router/router.hpp"
#include "runtime/storage/memory.hpp"
#include "tests/fuzz/script.hpp"
#include "tests/fuzz/targets.hpp"

namespace muster::fuzz {
namespace {

using namespace runtime;
using namespace std::chrono_literals;

/// What a script can ask for besides commands.
std::vector<Operation> readings() {
  const JobId id{.number = 1};
  return {Fetch{{.queues = {"a", "b"}, .count = 2}, 2s},
          Fetch{{.queues = {"*"}}, 2s, true},
          AwaitJob{id, 2s},
          ActOnJobs{{.queue = "a"}, Bulk::Action::cancel},
          TopicFetch{ReadRecords{.topic = "a", .wait = 2s}},
          TopicFetch{PollGroup{.join = {"a", "a", "a"}, .wait = 2s}},
          Query{ShowQueue{"a"}},
          Query{PeekQueue{"a"}},
          Query{ScanQueues{}},
          Query{ScanJobs{}},
          Query{ScanJobs{.queue = "a"}},
          Query{CountAll{}},
          Query{ScanSchedules{}},
          Query{TopicQuery{ShowTopic{"a"}}},
          Query{TopicQuery{ScanTopics{}}},
          Query{ShowJob{id}}};
}

void make_harmless(ToReplica& message) {
  if (auto* append = std::get_if<Append>(std::get_if<RaftMessage>(&message))) {
    for (SharedEntry& entry : append->entries) {
      if (entry->kind != LogEntry::Kind::commands) continue;
      entry = std::make_shared<const LogEntry>(LogEntry{entry->term, entry->kind, encode(Entry{})});
    }
  }
  if (auto* chunk = std::get_if<SnapshotChunk>(&message)) {
    for (KeyValue& pair : chunk->pairs) {
      const Manifest& manifest = chunk->manifest;
      pair = {"h", encode(Header{manifest.index, manifest.term, encode(manifest.configuration)})};
    }
  }
}

class Peer {
 public:
  Peer() {
    storage_.logs().write(founding_writes(self, 1));
    for (ShardId shard = 0; shard < shards; ++shard) {
      const ReplicaOptions options{.raft = {self, 1}, .shard = shard, .shards = shards};
      replicas_.emplace_back(options, storage_.logs(), *storage_.open_state(shard), now_);
    }
    replicas_[0].set_target({.voters = {self, 2}});
    router_.set_time(now_.instant);
    router_.receive(2, 1, Leading{1});
    settle();
  }

  void play(const Move& move) {
    if (move.kind == Move::Kind::command) {
      auto command = decode<Command>(move.bytes);
      if (command && !std::holds_alternative<Deliver>(*command)) start(std::move(*command));
    } else if (move.kind == Move::Kind::other) {
      static const std::vector<Operation> choices = readings();
      start(choices[move.amount % choices.size()]);
    } else if (move.kind == Move::Kind::wait) {
      const Millis time{move.amount};
      now_ = {now_.instant + time, now_.wall + time};
      router_.set_time(now_.instant);
    } else if (move.kind == Move::Kind::post) {
      for (Envelope& envelope : std::exchange(requests_, {})) deliver(std::move(envelope));
    } else if (auto envelope = decode<Envelope>(move.bytes)) {
      forge(std::move(*envelope));
    }
    settle();
  }

  void conclude() {
    router_.abandon();
    require(std::ranges::count(answers_, 1) == std::ssize(answers_), "each is answered once");
  }

 private:
  static constexpr NodeId self = 1;
  static constexpr ShardId shards = 2;

  void start(Operation operation) {
    answers_.push_back(0);
    const Ticket ticket = answers_.size();
    router_.start(ticket, std::move(operation),
                  [this, ticket](Reply&&) { ++answers_[ticket - 1]; });
  }

  /// A response takes the place of the one to the router's oldest request.
  void forge(Envelope envelope) {
    envelope.from = 2 + envelope.from % 2;
    envelope.shard %= shards;
    if (auto* message = std::get_if<ToReplica>(&envelope.body)) make_harmless(*message);
    auto* response = std::get_if<Response>(std::get_if<ToRouter>(&envelope.body));
    if (response != nullptr && !requests_.empty()) {
      const auto& request = std::get<Request>(std::get<ToReplica>(requests_.front().body));
      response->session = request.batch.session;
      response->tag = request.tag;
      envelope.shard = requests_.front().shard;
      requests_.pop_front();
    }
    deliver(std::move(envelope));
  }

  void deliver(Envelope envelope) {
    if (auto* message = std::get_if<ToReplica>(&envelope.body))
      return replicas_[envelope.shard].receive(envelope.from, std::move(*message), now_);
    router_.receive(envelope.from, envelope.shard, std::get<ToRouter>(std::move(envelope.body)));
  }

  void settle() {
    int rounds = 0;
    for (bool busy = true; std::exchange(busy, false);) {
      require(++rounds < 1000, "a node comes to rest while no time passes");
      for (Envelope& envelope : router_.settle()) {
        const bool asks = std::holds_alternative<Request>(std::get<ToReplica>(envelope.body));
        asks ? requests_.push_back(std::move(envelope)) : deliver(std::move(envelope));
      }
      for (Replica& replica : replicas_) {
        replica.propose(now_);
        replica.apply(now_);
        replica.propose(now_);
        busy |= carry_out(replica, replica.take_actions()) || replica.has_work_to_apply();
      }
    }
  }

  bool carry_out(Replica& replica, Actions actions) {
    if (actions.write) {
      storage_.logs().write({*actions.write});
      replica.synced(actions.write->serial, false, now_);
    }
    for (Envelope& envelope : actions.messages) {
      const bool here = envelope.to == self || envelope.to == every_node;
      if (here && std::holds_alternative<ToRouter>(envelope.body)) deliver(std::move(envelope));
    }
    return actions.write || !actions.messages.empty();
  }

  Now now_{Instant{1h}, first_day};
  MemoryStorage storage_{shards};
  std::deque<Replica> replicas_;
  std::vector<int> answers_;  ///< By ticket, how many it has had.
  Router router_{self, shards, 1};
  std::deque<Envelope> requests_;  ///< The router's, until a script posts or answers them.
};

}  // namespace

void fuzz_peer(std::string_view input) {
  Peer peer;
  try {
    for (const Move& move : decode<Script>(input).value_or(Script{})) peer.play(move);
  } catch (const std::logic_error& fault) {
    // It is right to stop for a leader that contradicts a committed entry.
    if (!std::string_view{fault.what()}.starts_with("Raft refused a step: server is shutting down"))
      throw;
  } catch (const RolledBack&) {  // And for a peer that has seen more of its log than it has,
  } catch (const Diverged&) {    // or another history.
  }
  peer.conclude();
}

}  // namespace muster::fuzz
