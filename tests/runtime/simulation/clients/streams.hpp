#pragma once

#include "tests/runtime/simulation/clients/office.hpp"

namespace muster::simulation {

/// A writer and a reader of the menu's topic in each node's process, and a member of its group.
class Streams {
 public:
  explicit Streams(Office& office) : office_(office), world_(office.world) {}

  void start(Node& node);
  /// Whether the group has yet to commit a record that the topic still has.
  bool lagging();

 private:
  void append(Node& node, Orders::Order& order, const AddRecord& record);
  void read(Node& node);
  void meddle(Node& node);
  void poll(Node& node, Progress progress);
  void commit(Node& node, Progress progress, std::vector<Position> positions);
  void check_run(const RecordRun& run);
  /// As the topic's home has committed it.
  Seat seat(PartitionId partition);

  Office& office_;
  World& world_;
  std::map<PartitionId, Offset> delivered_;  // To any member.
};

}  // namespace muster::simulation
