#pragma once

#include "tests/runtime/simulation/clients/office.hpp"
#include "tests/runtime/simulation/rules/history.hpp"

namespace muster::simulation {

/// Takes backups while the faults go on. One that is not refused must be of one moment.
class Archivist {
 public:
  Archivist(Office& office, History& history) : office_(office), history_(history) {}

  void start(Node& node);

 private:
  struct Copy {
    BackupId id{};
    std::deque<HashedState> shards;  ///< The last is being read.
  };

  void begin(Node& node);
  void read(Node& node, const std::shared_ptr<Copy>& copy, std::uint64_t piece);
  void check(const Node& node, Copy& copy);
  void ask(Node& node, BackupQuery query, Caller::Then then = {});

  Office& office_;
  History& history_;
};

}  // namespace muster::simulation
