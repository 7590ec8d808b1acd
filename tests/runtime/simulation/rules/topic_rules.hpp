#pragma once

#include "tests/runtime/simulation/rules/chronicle.hpp"

namespace muster::simulation {

/// Keeps every record that a committed entry has appended, and checks what becomes of each: its
/// place, its retention, and the jobs that subscriptions make of it.
class TopicRules {
 public:
  struct Record {
    std::string key;
    std::string body;
    ElapsedTime stored;
  };
  struct Partition {
    std::vector<Record> records;  ///< From offset 0.
    Offset earliest = 0;
  };

  explicit TopicRules(World& world) : world_(world) {}

  /// After each entry.
  void check(const Chapter& chapter);
  /// Once no letter is on its way.
  void audit(const Chronicle& chronicle) const;

  /// Of the menu's topic.
  const Partition& partition(PartitionId id) { return partitions_[id]; }
  [[nodiscard]] std::size_t copies_of(const std::string& body) const { return bodies_.count(body); }

 private:
  void take_records(const Chapter& chapter, const PartitionRow& row);
  void take_events(State& state, const PartitionRow& row);
  void check_job(const Life& life);

  World& world_;
  std::map<PartitionId, Partition> partitions_;
  std::multiset<std::string> bodies_;
  std::map<std::string, PartitionId> keys_;
  /// The queue and the cause of each job that a subscription has made.
  std::set<std::pair<std::string, std::string>> fed_;
  std::map<PartitionId, Offset> events_read_;
  std::map<std::string, std::string> last_events_;  // By job id.
};

}  // namespace muster::simulation
