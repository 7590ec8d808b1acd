#include "runtime/replication/router/topics.hpp"

#include <algorithm>
#include <map>

#include "runtime/model/overloaded.hpp"
#include "runtime/model/text.hpp"
#include "runtime/replication/router/gather.hpp"

namespace muster::runtime {
namespace {

/// Past this many, topics are forgotten and learnt again.
constexpr std::size_t max_known_topics = 10'000;

Read as_query(TopicQuery query) { return Query{std::move(query)}; }

/// The failure of a step that only prepared an operation, which itself was never sent.
Error unsent(Error error) {
  if (error.code != ErrorCode::unknown) return error;
  return {ErrorCode::unavailable, "the topic's shard did not answer in time; nothing was changed"};
}

/// Adds what one shard has of a topic to what the others have.
void add_topic_part(TopicInfo& whole, const TopicInfo& part) {
  for (const PartitionInfo& partition : part.partitions) {
    if (partition.partition < whole.partitions.size())
      whole.partitions[partition.partition] = partition;
  }
  for (const SubscriptionInfo& subscription : part.subscriptions) {
    const auto same =
        std::ranges::find(whole.subscriptions, subscription.queue, &SubscriptionInfo::queue);
    if (same != whole.subscriptions.end()) same->lag += subscription.lag;
  }
}

}  // namespace

Error out_of_range_error(const std::string& topic, const RecordRun& run, const Start& start) {
  const std::string where =
      "partition " + std::to_string(run.partition) + " of topic '" + printable(topic) + "'";
  if (start.at == Start::At::time) {
    return {ErrorCode::out_of_range, format_time(start.time) + " is past the retention of " +
                                         where + ", whose earliest offset is " +
                                         std::to_string(run.earliest)};
  }
  const std::string offset = "offset " + std::to_string(run.first);
  if (run.first > run.end) {
    return {ErrorCode::out_of_range,
            offset + " is past the end of " + where + ", which is " + std::to_string(run.end)};
  }
  return {ErrorCode::out_of_range, offset + " is past the retention of " + where +
                                       ", whose earliest is " + std::to_string(run.earliest)};
}

ShardClient& Topics::client(const std::string& topic, PartitionId partition) {
  return clients_[shard_of_partition(topic, static_cast<ShardId>(clients_.size()), partition)];
}

void Topics::write(TopicCommand&& command, Answer&& answer) {
  const std::string& topic = topic_of(command);
  Known& known = know(topic);
  if (known.held) {
    auto again = [this, command = std::move(command)](Answer answer) mutable {
      write(std::move(command), std::move(answer));
    };
    return known.deferred.push_back({std::move(again), std::move(answer)});
  }
  const auto send_home = [&](Answer&& then) {
    ShardClient& home = client(topic);
    home.write(std::move(command), std::move(then));
  };
  const auto refuse = [&] { answer(Error{ErrorCode::invalid, "only nodes send this"}); };
  const Overloaded route{
      [&](AddRecord& record) { add(known, std::move(record), std::move(answer)); },
      [&](OpenTopic&) { refuse(); },
      [&](ConfigureTopic&) { send_home(after_sharing(std::move(answer))); },
      [&](Subscribe&) { send_home(after_sharing(std::move(answer))); },
      [&](Unsubscribe&) { send_home(after_sharing(std::move(answer))); },
      [&](DeclareTopic&) { send_home(after_sharing(std::move(answer))); },
      [&](DropTopic& deletion) { drop(known, deletion, std::move(answer)); },
      [&](TopicCopy&) { refuse(); },
      [&](JoinGroup&) { send_home(std::move(answer)); },
      [&](LeaveGroup&) { send_home(std::move(answer)); },
      [&](CommitOffset& offset) { commit(known, std::move(offset), std::move(answer)); },
      [&](SeekGroup& group) {
        with_partitions(
            topic, limits::partitions, std::move(answer),
            [this, group](PartitionId count, Answer then) { seek(group, count, std::move(then)); });
      },
      [&](DeleteGroup&) { send_home(std::move(answer)); }};
  std::visit(route, command);
}

void Topics::read(TopicQuery&& query, Answer&& answer) {
  if (const auto* topics = std::get_if<ScanTopics>(&query))
    return scan_shards<TopicPage>(clients_, 0, clients_.size(), *topics, std::move(answer));
  const auto* topic = std::get_if<ShowTopic>(&query);
  if (topic == nullptr) return answer(Error{ErrorCode::invalid, "records are read by a fetch"});
  in_turn(topic->topic, std::move(answer),
          [this, topic = *topic](Answer then) { show(topic, std::move(then)); });
}

void Topics::in_turn(const std::string& topic, Answer answer, std::function<void(Answer)> proceed) {
  const auto known = known_.find(topic);
  if (known == known_.end() || !known->second.held) return proceed(std::move(answer));
  auto again = [this, topic, proceed = std::move(proceed)](Answer then) {
    in_turn(topic, std::move(then), proceed);
  };
  known->second.deferred.push_back({std::move(again), std::move(answer)});
}

void Topics::with_partitions(const std::string& topic, PartitionId wanted, Answer answer,
                             std::function<void(PartitionId, Answer)> proceed) {
  if (const PartitionId count = know(topic).partitions; wanted < count)
    return proceed(count, std::move(answer));
  client(topic).read(
      as_query(ShowTopic{topic, false}),
      [this, topic, answer = std::move(answer), proceed = std::move(proceed)](Reply&& reply) {
        if (std::holds_alternative<Error>(reply)) return answer(std::move(reply));
        const auto* home = topic_reply<TopicInfo>(reply);
        if (home == nullptr) return proceed(1, answer);
        if (Known& known = know(topic); home->fixed && known.partitions != home->settings.width()) {
          known.forget();
          known.partitions = home->settings.width();
        }
        proceed(home->settings.width(), answer);
      });
}

void Topics::read_partitions(const ReadPartitions& whole,
                             const std::function<Read(TopicQuery)>& wrap, Answer answer) {
  std::map<ShardClient*, std::vector<PartitionStart>> shares;
  Records all;
  for (const PartitionStart& start : whole.starts) {
    shares[&client(whole.topic, start.partition)].push_back(start);
    all.runs.push_back({start.partition});
  }
  const Answer sum = gather(shares.size(), TopicReply{std::move(all)}, std::move(answer),
                            [this, topic = whole.topic](Reply& records, Reply&& part) {
                              std::vector<RecordRun>& runs = topic_reply<Records>(records)->runs;
                              for (RecordRun& run : topic_reply<Records>(part)->runs) {
                                learn_end(topic, run);
                                *std::ranges::find(runs, run.partition, &RecordRun::partition) =
                                    std::move(run);
                              }
                            });
  const auto bytes = static_cast<std::uint32_t>(whole.bytes / shares.size());
  for (auto& [to, starts] : shares)
    to->read(wrap(ReadPartitions{whole.topic, std::move(starts), whole.count, bytes}), sum);
}

Topics::Known& Topics::know(const std::string& topic) {
  if (const auto known = known_.find(topic); known != known_.end()) return known->second;
  if (known_.size() >= max_known_topics)
    std::erase_if(known_, [](const auto& slot) { return !slot.second.held; });
  return known_[topic];
}

/// If a shard is silent, those behind would each wait their turn to find that out.
void Topics::release(const std::string& topic, const Reply& reply) {
  Known& known = know(topic);
  known.held = false;
  const auto* error = std::get_if<Error>(&reply);
  const bool silent = error != nullptr && unsent(*error).code == ErrorCode::unavailable;
  for (Deferred& next : std::exchange(known.deferred, {}))
    silent ? next.answer(unsent(*error)) : next.proceed(std::move(next.answer));
}

void Topics::learn_end(const std::string& topic, const RecordRun& run) {
  std::vector<Offset>& ends = know(topic).ends;
  if (run.partition >= ends.size()) ends.resize(run.partition + 1);
  ends[run.partition] = run.end;
}

void Topics::add(Known& known, AddRecord&& record, Answer&& answer) {
  if (known.deletions) {
    place_record(record, known.partitions, known.turn++);
    if (*known.deletions > 0) record.deletions = *known.deletions;
    ShardClient& to = client(record.topic, record.partition);
    if (to.low_on_space() && record.dedup.empty()) return answer(no_space_error());
    Answer unless_deleted = [this, topic = record.topic,
                             answer = std::move(answer)](Reply&& reply) {
      if (!std::holds_alternative<Nothing>(reply)) return answer(std::move(reply));
      know(topic).forget();
      answer(Error{ErrorCode::unavailable,
                   "the topic was deleted, and nothing was added; to start it anew, ask again"});
    };
    return to.write(TopicCommand{std::move(record)}, std::move(unless_deleted));
  }
  known.held = true;
  const std::string topic = record.topic;
  Answer opened = [this, topic, record = std::move(record),
                   answer = std::move(answer)](Reply&& reply) mutable {
    if (const auto* copy = topic_reply<TopicCopy>(reply)) {
      Known& fixed = know(topic);
      fixed.partitions = copy->settings.width();
      fixed.deletions = copy->deletions->count;
      add(fixed, std::move(record), std::move(answer));
    } else {
      answer(unsent(std::get<Error>(reply)));
    }
    release(topic, reply);
  };
  client(topic).write(TopicCommand{OpenTopic{topic}}, std::move(opened));
}

void Topics::drop(Known& known, const DropTopic& drop, Answer&& answer) {
  known.held = true;
  Answer shared = [this, topic = drop.topic, answer = std::move(answer)](Reply&& reply) {
    know(topic).forget();
    answer(std::holds_alternative<Done>(reply) ? Count{1} : Reply{reply});
    release(topic, reply);
  };
  client(drop.topic).write(TopicCommand{drop}, after_sharing(std::move(shared)));
}

/// An offset past the end would skip the records that are yet to come, and the home cannot tell.
/// Whoever has read a record through this router has shown it an end that is far enough.
void Topics::commit(Known& known, CommitOffset&& commit, Answer&& answer) {
  ShardClient& home = client(commit.topic);
  const Offset end = commit.partition < known.ends.size() ? known.ends[commit.partition] : 0;
  if (commit.next <= end || commit.partition >= limits::partitions)
    return home.write(TopicCommand{std::move(commit)}, std::move(answer));
  known.held = true;
  const ReadPartitions bounds{commit.topic, {{commit.partition, {.offset = commit.next}}}};
  read_partitions(bounds, as_query,
                  [this, &home, commit, answer = std::move(answer)](Reply&& reply) {
                    const auto* records = topic_reply<Records>(reply);
                    if (records == nullptr) {
                      answer(Reply{reply});
                    } else if (commit.next > records->runs.front().end) {
                      refuse_commit(commit.topic, records->runs.front(), answer);
                    } else {
                      home.write(TopicCommand{commit}, answer);
                    }
                    release(commit.topic, reply);
                  });
}

/// A partition that does not exist reads like an empty one.
void Topics::refuse_commit(const std::string& topic, const RecordRun& run, Answer answer) {
  with_partitions(topic, run.partition, std::move(answer),
                  [topic, run](PartitionId count, const Answer& then) {
                    then(run.partition < count ? out_of_range_error(topic, run)
                                               : no_partition_error(topic, run.partition, count));
                  });
}

void Topics::seek(const SeekGroup& seek, PartitionId partitions, Answer answer) {
  ReadPartitions bounds{seek.topic};
  for (PartitionId id = 0; id < partitions; ++id) {
    if (seek.partition.value_or(id) == id) bounds.starts.push_back({id, seek.to});
  }
  if (bounds.starts.empty())
    return answer(no_partition_error(seek.topic, seek.partition.value_or(0), partitions));
  read_partitions(bounds, as_query, [this, seek, answer = std::move(answer)](Reply&& reply) {
    const auto* records = topic_reply<Records>(reply);
    if (records == nullptr) return answer(std::move(reply));
    SeekGroup resolved = seek;
    resolved.positions.clear();
    for (const RecordRun& run : records->runs) {
      if (run.first < run.earliest || run.first > run.end)
        return answer(out_of_range_error(seek.topic, run, seek.to));
      resolved.positions.push_back({run.partition, run.first});
    }
    client(seek.topic).write(TopicCommand{std::move(resolved)}, answer);
  });
}

/// Takes the home's reply to a change, and answers once each of the topic's shards has it.
Answer Topics::after_sharing(Answer answer) {
  return [this, answer = std::move(answer)](Reply&& reply) {
    const auto* copy = topic_reply<TopicCopy>(reply);
    if (copy == nullptr) return answer(std::move(reply));
    const ShardId reach = copy->reach(static_cast<ShardId>(clients_.size()));
    if (reach == 1) return answer(Done{});
    const Answer shared = gather_copies(reach - 1, "topic", answer);
    for (PartitionId id = 1; id < reach; ++id)
      client(copy->topic, id).write(TopicCommand{*copy}, shared);
  };
}

void Topics::show(const ShowTopic& show, Answer answer) {
  client(show.topic).read(as_query(show), [this, answer = std::move(answer)](Reply&& reply) {
    auto* home = topic_reply<TopicInfo>(reply);
    if (home == nullptr) return answer(std::move(reply));
    const TopicInfo at_home{.partitions = std::exchange(home->partitions, {})};
    for (PartitionId id = 0; id < home->settings.width(); ++id) home->partitions.push_back({id});
    add_topic_part(*home, at_home);
    const auto reach = std::min(home->settings.width(), static_cast<ShardId>(clients_.size()));
    if (!home->fixed || reach == 1) return answer(std::move(reply));
    const ShowTopic others{home->name, false};
    const Answer sum = gather(reach - 1, std::move(reply), answer, [](Reply& whole, Reply&& part) {
      if (const auto* other = topic_reply<TopicInfo>(part))
        add_topic_part(*topic_reply<TopicInfo>(whole), *other);
    });
    for (PartitionId id = 1; id < reach; ++id) client(others.topic, id).read(as_query(others), sum);
  });
}

}  // namespace muster::runtime
