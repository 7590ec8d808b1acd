#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "runtime/model/cluster/effect.hpp"
#include "runtime/model/packed_records.hpp"
#include "runtime/model/reply.hpp"

namespace muster::runtime {

/// Which routers a leader is to wake, once, when a partition gains records or a topic's groups
/// change. They are hints: a router that waits looks again now and then.
class TopicWatches {
 public:
  /// After `query` has been answered with `reply`, for a router that would wait.
  void note(NodeId router, const TopicQuery& query, const Reply& reply) {
    if (routers_.size() >= max_watched) routers_.clear();
    if (const auto* member = std::get_if<CheckMember>(&query))
      routers_[{member->join.topic, std::nullopt}].insert(router);
    const auto* read = std::get_if<ReadPartitions>(&query);
    const auto* records = topic_reply<Records>(reply);
    if (read == nullptr || records == nullptr || count_records(*records) > 0) return;
    for (const PartitionStart& start : read->starts)
      routers_[{read->topic, start.partition}].insert(router);
  }

  std::set<NodeId> take(const TopicChanged& changed) {
    const auto watch = routers_.extract({changed.topic, changed.partition});
    return watch.empty() ? std::set<NodeId>{} : std::move(watch.mapped());
  }

 private:
  static constexpr std::size_t max_watched = 100'000;

  std::map<std::pair<std::string, std::optional<PartitionId>>, std::set<NodeId>> routers_;
};

}  // namespace muster::runtime
