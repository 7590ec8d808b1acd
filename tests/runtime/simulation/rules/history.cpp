#include "tests/runtime/simulation/rules/history.hpp"

#include "runtime/shard/budget.hpp"
#include "runtime/shard/machine.hpp"
#include "tests/runtime/simulation/describe.hpp"

namespace muster::simulation {

History::History(World& world, const Plan& plan) : world_(world), plan_(plan) {
  for (ShardId shard = 0; shard < plan.replica.shards; ++shard)
    shards_.emplace_back(shard, plan.replica);
}

void History::asked(const Envelope& envelope) {
  const auto* request = std::get_if<Request>(std::get_if<ToReplica>(&envelope.body));
  const auto must_be_fresh = [](const Read& read) {
    // A backup is read from what was pinned.
    if (const auto* backup = std::get_if<BackupQuery>(std::get_if<Query>(&read)))
      return std::holds_alternative<BeginBackup>(*backup);
    return std::holds_alternative<Query>(read) || std::holds_alternative<WatchJob>(read) ||
           std::holds_alternative<WatchStream>(read);
  };
  if (request == nullptr || std::ranges::none_of(request->reads, must_be_fresh)) return;
  Shard& shard = shards_.at(envelope.shard);
  shard.reads.try_emplace({request->batch.session, request->tag}, shard.answered);
}

void History::sent(const Envelope& envelope, LogIndex applied) {
  if (const auto* to_router = std::get_if<ToRouter>(&envelope.body)) {
    if (const auto* response = std::get_if<Response>(to_router))
      responded(envelope, *response, applied);
    if (const auto* leading = std::get_if<Leading>(to_router))
      led(envelope.shard, leading->term, envelope.from);
    return;
  }
  const auto& to_replica = std::get<ToReplica>(envelope.body);
  if (const auto* message = std::get_if<RaftMessage>(&to_replica)) sent(envelope, *message);
  if (const auto* chunk = std::get_if<SnapshotChunk>(&to_replica)) {
    if (chunk->pairs.empty() && chunk->number > 1) world_.saw(Sight::long_snapshot);
  }
}

void History::applied(NodeId node, ShardId shard, LogIndex index, const SharedEntry& entry) {
  Shard& known = shards_.at(shard);
  if (index > known.entries.size()) extend(known, entry);
  const LogEntry& first = *known.entries.at(index - 1);
  require(entry->term == first.term && entry->kind == first.kind && entry->data == first.data,
          "replicas of s{} diverge at entry {}: n{} applied one of term {}, another one of term {}",
          shard, index, node, entry->term, first.term);
}

void History::compare(NodeId node, ShardId shard, HashedState& store) {
  const LogIndex index = State{store, shard, plan_.replica.shards}.header.applied_index;
  if (index == 0) return;
  world_.saw(Sight::state_compared);
  require(store.hash() == shards_.at(shard).hashes.at(index - 1),
          "the state of s{} on n{} at entry {} is not what the log gives", shard, node, index);
}

bool History::is_one_moment(const std::vector<LogIndex>& indexes) const {
  Micros from{0};
  Micros until = world_.now();
  for (std::size_t shard = 0; shard < indexes.size(); ++shard) {
    const std::vector<Micros>& times = shards_.at(shard).answer_times;
    from = std::max(from, shards_.at(shard).times.at(indexes[shard] - 1));
    if (indexes[shard] < times.size()) until = std::min(until, times[indexes[shard]]);
  }
  return from <= until;
}

Term History::latest_term(ShardId shard) const {
  const auto& leaders = shards_.at(shard).leaders;
  return leaders.empty() ? 0 : leaders.rbegin()->first;
}

void History::sent(const Envelope& envelope, const RaftMessage& message) {
  if (const auto* append = std::get_if<Append>(&message)) {
    led(envelope.shard, append->term, envelope.from);
    check_demotions(envelope, *append);
  } else if (const auto* vote = std::get_if<Vote>(&message)) {
    if (vote->granted && !vote->pre_vote)
      voted(envelope.shard, vote->term, envelope.from, envelope.to);
  } else if (const auto* request = std::get_if<RequestVote>(&message)) {
    if (request->pre_vote) return;
    voted(envelope.shard, request->term, envelope.from, envelope.from);
    require(!plan_.calm || request->disrupt_leader,
            "n{} called an election in s{} although its leader was well", envelope.from,
            envelope.shard);
  } else if (const auto* urging = std::get_if<TimeoutNow>(&message)) {
    world_.saw(Sight::handover);
    auto& handovers = shards_.at(envelope.shard).handovers;
    handovers.try_emplace(urging->term, world_.now());  // A leader may urge its heir many times.
    require(handovers.size() <= 15 || world_.now() - std::prev(handovers.end(), 16)->second > 1s,
            "the leaders of s{} hand over in a loop", envelope.shard);
  }
}

/// A client would only notice a stale read that happened to be of something that has changed.
void History::responded(const Envelope& envelope, const Response& response, LogIndex applied) {
  Shard& shard = shards_.at(envelope.shard);
  const auto read = shard.reads.find({response.session, response.tag});
  require(read == shard.reads.end() || response.expired || applied >= read->second,
          "n{} answered a read of s{} from a state that is behind earlier answers", envelope.from,
          envelope.shard);
  shard.answered = std::max(shard.answered, applied);
  shard.answer_times.resize(shard.answered, world_.now());
}

/// Only one seed in thousands has the crash that would turn this into a shard without a leader.
void History::check_demotions(const Envelope& envelope, const Append& append) const {
  const Header& header = shards_.at(envelope.shard).state.header;
  LogIndex index = append.previous_index;
  for (const SharedEntry& entry : append.entries) {
    if (++index <= std::max(append.commit, header.applied_index) || header.applied_index == 0 ||
        entry->kind != LogEntry::Kind::configuration) {
      continue;
    }
    const Configuration next{decode_stored<std::vector<Server>>(entry->data)};
    require(next.votes(envelope.to) ||
                !decode_stored<Configuration>(header.configuration).votes(envelope.to),
            "n{} was told of its demotion in s{} before the commit", envelope.to, envelope.shard);
  }
}

void History::led(ShardId shard, Term term, NodeId leader) {
  const auto [known, first] = shards_.at(shard).leaders.try_emplace(term, leader);
  require(known->second == leader, "n{} and n{} both lead s{} in term {}", known->second, leader,
          shard, term);
  if (!first) return;
  world_.saw(Sight::leader_elected);
  world_.trace("s{} is led by n{} in term {}", shard, leader, term);
}

void History::voted(ShardId shard, Term term, NodeId voter, NodeId candidate) {
  const NodeId first = shards_.at(shard).votes.try_emplace({term, voter}, candidate).first->second;
  require(first == candidate, "n{} voted for both n{} and n{} in term {} of s{}", voter, first,
          candidate, term, shard);
}

void History::extend(Shard& shard, const SharedEntry& entry) {
  world_.saw(Sight::entry_applied);
  Header& header = shard.state.header;
  ++header.applied_index;
  header.applied_term = entry->term;
  std::optional<Entry> commands;
  if (entry->kind == LogEntry::Kind::commands) {
    const Budget budget{shard.state};
    runtime::apply(shard.state, commands.emplace(decode_stored<Entry>(entry->data)));
    shard.spent_budget = !budget.allows(Share::background);
  } else if (entry->kind == LogEntry::Kind::configuration) {
    const auto servers = decode_stored<std::vector<Server>>(entry->data);
    header.configuration = encode(Configuration{servers, header.applied_index});
    world_.saw(Sight::group_changed);
    world_.trace("s{} is {} from entry {}", shard.state.shard, describe(servers),
                 header.applied_index);
  }
  shard.state.flush();
  shard.entries.push_back(entry);
  shard.times.push_back(world_.now());
  shard.hashes.push_back(shard.store.hash());
  world_.mix(shard.store.hash());
  if (commands) on_entry(shard.state, *commands, shard.store);
}

}  // namespace muster::simulation
