#pragma once

#include <deque>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/replication/router/shard_client.hpp"

namespace muster::runtime {

/// Makes the partitions of a topic, on their several shards, look like one topic.
///
/// Their number stays from the first record until the topic is deleted, so a router asks the home
/// once. Meanwhile the topic's other operations wait, and so keep their order. If another router
/// has deleted the topic, a shard turns the next record away.
class Topics {
 public:
  explicit Topics(std::vector<ShardClient>& clients) : clients_(clients) {}

  void write(TopicCommand&& command, Answer&& answer);
  void read(TopicQuery&& query, Answer&& answer);

  ShardClient& client(const std::string& topic, PartitionId partition = 0);

  /// Calls `proceed` once the topic's earlier operations are queued for their shards, which may be
  /// at once. If a shard does not answer them, the error goes to `answer` instead.
  void in_turn(const std::string& topic, Answer answer, std::function<void(Answer)> proceed);
  /// Likewise, once the number of partitions is known. What the router remembers will do only if it
  /// has the one that is `wanted`.
  void with_partitions(const std::string& topic, PartitionId wanted, Answer answer,
                       std::function<void(PartitionId, Answer)> proceed);

  /// Asks the shard of each partition, in the form that `wrap` gives the query. The runs of the
  /// `Records` are in the order of `starts`, and may together be more than `count`.
  void read_partitions(const ReadPartitions& whole, const std::function<Read(TopicQuery)>& wrap,
                       Answer answer);

 private:
  struct Deferred {
    std::function<void(Answer)> proceed;
    Answer answer;
  };
  struct Known {
    PartitionId partitions = 0;              ///< Zero until they are known to be fixed.
    std::optional<std::uint64_t> deletions;  ///< Set once records may be sent to those.
    std::uint64_t turn = 0;
    std::vector<Offset> ends;  ///< By partition: no more than its end.
    bool held = false;
    std::deque<Deferred> deferred;

    void forget() {
      partitions = 0;
      deletions.reset();
      ends.clear();
    }
  };

  Known& know(const std::string& topic);
  void release(const std::string& topic, const Reply& reply);
  void learn_end(const std::string& topic, const RecordRun& run);

  void add(Known& known, AddRecord&& record, Answer&& answer);
  void drop(Known& known, const DropTopic& drop, Answer&& answer);
  void commit(Known& known, CommitOffset&& commit, Answer&& answer);
  void refuse_commit(const std::string& topic, const RecordRun& run, Answer answer);
  void seek(const SeekGroup& seek, PartitionId partitions, Answer answer);
  Answer after_sharing(Answer answer);
  void show(const ShowTopic& show, Answer answer);

  std::vector<ShardClient>& clients_;
  std::unordered_map<std::string, Known> known_;
};

/// For a read, or a seek, from a start that its partition does not have.
Error out_of_range_error(const std::string& topic, const RecordRun& run, const Start& start = {});

}  // namespace muster::runtime
