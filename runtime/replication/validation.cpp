#include "runtime/replication/validation.hpp"

#include <algorithm>

#include "runtime/model/encoding.hpp"
#include "runtime/model/overloaded.hpp"

namespace muster::runtime {
namespace {

/// Nothing is ever counted this far, and sums of such counts do not overflow.
constexpr std::uint64_t beyond_counting = std::uint64_t{1} << 60;

bool is_group(const std::vector<Server>& servers) {
  return std::ranges::any_of(servers, &Server::voter) &&
         std::ranges::all_of(servers, [&](const Server& server) {
           return server.id != 0 && std::ranges::count(servers, server.id, &Server::id) == 1;
         });
}

bool is_entry(const LogEntry& entry) {
  if (entry.term == 0 || entry.kind > LogEntry::Kind::configuration) return false;
  if (entry.kind != LogEntry::Kind::configuration) return true;
  const auto servers = decode<std::vector<Server>>(entry.data);
  return servers && is_group(*servers);
}

bool is_run_of_entries(const Append& append) {
  Term term = append.previous_term;
  if (append.previous_index >= beyond_counting || (append.previous_index == 0) != (term == 0))
    return false;
  for (const SharedEntry& entry : append.entries) {
    if (!is_entry(*entry) || entry->term < std::exchange(term, entry->term)) return false;
  }
  return term <= append.term;
}

bool names_unknown_status(const Read& read) {
  const auto* scan = std::get_if<ScanJobs>(std::get_if<Query>(&read));
  return scan != nullptr && std::ranges::any_of(scan->statuses, [](Status status) {
           return static_cast<std::size_t>(status) >= status_count;
         });
}

/// The numbers that a router divides by, or finds a shard with.
bool has_valid_numbers(const Reply& reply, ShardId shards) {
  const auto is_width = [&](ShardId width) { return width >= 1 && width <= shards; };
  const auto has_width = [&](const QueueInfo& queue) { return is_width(queue.settings.width()); };
  const auto has_partitions = [](const TopicSettings& topic) {
    return topic.width() >= 1 && topic.width() <= limits::partitions;
  };
  const Overloaded topic_rules{
      [&](const TopicCopy& copy) {
        return has_partitions(copy.settings) && copy.deletions->partitions <= limits::partitions;
      },
      [&](const TopicInfo& topic) { return has_partitions(topic.settings); },
      [](const Assignment& given) {
        return Millis{0} <= given.lease && given.lease <= max_duration;
      },
      [](const auto& /*other*/) { return true; }};
  const Overloaded rules{
      [&](const Added& added) { return is_width(added.width); },
      [&](const Misrouted& returned) { return is_width(returned.width); },
      [&](const Supply& supply) {
        return is_width(supply.width) && supply.ready < beyond_counting;
      },
      [&](const QueueCopy& copy) { return is_width(copy.settings.width()); },
      [&](const QueueInfo& queue) { return has_width(queue); },
      [&](const QueuePage& page) { return std::ranges::all_of(page.queues, has_width); },
      [&](const Spawned& child) { return child.id.shard < shards; },
      [&](const TopicReply& topic) { return std::visit(topic_rules, topic); },
      [](const auto& /*other*/) { return true; }};
  return std::visit(rules, reply);
}

template <class... Ts>
bool is_one_of(const Reply& reply) {
  return (std::holds_alternative<Ts>(reply) || ...);
}

bool answers(const Reply& reply, const TopicQuery& query) {
  if (const auto* read = std::get_if<ReadPartitions>(&query)) {
    const auto* records = topic_reply<Records>(reply);
    return records != nullptr &&
           std::ranges::equal(records->runs, read->starts, {}, &RecordRun::partition,
                              &PartitionStart::partition);
  }
  return is_one_of<TopicReply, Nothing>(reply);
}

bool answers(const Reply& reply, const Query& query) {
  const Overloaded rules{[&](const ShowQueue&) { return is_one_of<QueueInfo, Nothing>(reply); },
                         [&](const PeekQueue&) { return is_one_of<JobPage>(reply); },
                         [&](const ScanJobs&) { return is_one_of<JobPage>(reply); },
                         [&](const ScanActors&) { return is_one_of<ActorPage>(reply); },
                         [&](const CountAll&) { return is_one_of<Totals>(reply); },
                         [&](const TopicQuery& topic) { return answers(reply, topic); },
                         [](const auto& /*passed_on*/) { return true; }};
  return std::visit(rules, query);
}

}  // namespace

bool is_valid(const RaftMessage& message) {
  const auto* append = std::get_if<Append>(&message);
  return std::visit([](const auto& each) { return each.term < beyond_counting; }, message) &&
         (append == nullptr || (append->term > 0 && is_run_of_entries(*append)));
}

bool is_valid(const SnapshotChunk& chunk) {
  const auto& [index, term, group] = chunk.manifest;
  const bool has_header = chunk.number > 0 || !chunk.pairs.empty();
  return has_header && 0 < term && term <= chunk.term && chunk.term < beyond_counting &&
         0 < index && index < beyond_counting && group.index <= index && is_group(group.servers);
}

bool is_valid(const ProbeReply& reply) {
  const auto is_time = [](Micros time) {
    return Micros{0} <= time && time <= last_time.time_since_epoch();
  };
  return is_time(reply.wall.time_since_epoch()) &&
         is_time(reply.elapsed.value_or(ElapsedTime{}).time_since_epoch());
}

bool is_valid(const Request& request) {
  if (std::ranges::any_of(request.reads, names_unknown_status)) return false;
  const std::string& commands = request.batch.commands;
  // A batch that writes is numbered from 1, and only then is there a session to answer it from.
  return commands.empty() || (request.batch.number > 0 && decode<std::vector<Command>>(commands));
}

Expected expected_of(const Command& command) {
  if (std::holds_alternative<Lease>(command)) return Expected::leased;
  if (std::holds_alternative<Bulk>(command)) return Expected::count;
  if (std::holds_alternative<QueueCopy>(command)) return Expected::done;
  const auto* topic = std::get_if<TopicCommand>(&command);
  if (std::get_if<OpenTopic>(topic) != nullptr) return Expected::topic_copy;
  if (std::get_if<JoinGroup>(topic) != nullptr) return Expected::assignment;
  if (std::get_if<TopicCopy>(topic) != nullptr || std::get_if<CommitOffset>(topic) != nullptr)
    return Expected::done;
  return Expected::any;
}

bool is_valid(const Reply& reply, Expected expected, ShardId shards) {
  if (is_one_of<Error>(reply)) return true;
  if (!has_valid_numbers(reply, shards)) return false;
  switch (expected) {
    case Expected::any: break;
    case Expected::done: return is_one_of<Done>(reply);
    case Expected::count: return is_one_of<Count>(reply);
    case Expected::leased: return is_one_of<Leased>(reply);
    case Expected::topic_copy: return topic_reply<TopicCopy>(reply) != nullptr;
    case Expected::assignment: return topic_reply<Assignment>(reply) != nullptr;
  }
  return true;
}

bool is_valid(const Reply& reply, const Read& read, ShardId shards) {
  if (is_one_of<Error>(reply)) return true;
  if (!has_valid_numbers(reply, shards)) return false;
  if (const auto* query = std::get_if<Query>(&read)) return answers(reply, *query);
  const auto* watch = std::get_if<WatchTopic>(&read);
  return watch == nullptr || answers(reply, watch->query);
}

}  // namespace muster::runtime
