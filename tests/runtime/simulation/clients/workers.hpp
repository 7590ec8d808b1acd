#pragma once

#include "tests/runtime/simulation/clients/journals.hpp"

namespace muster::simulation {

/// A worker in each node's process, for all of the menu's queues.
class Workers {
 public:
  Workers(Office& office, Tasks& tasks) : office_(office), world_(office.world), tasks_(tasks) {}

  void start(Node& node);

 private:
  Fetch next_fetch(Node& node);
  void take(const Holder& holder);
  void work(const Holder& holder);
  void finish(const Holder& holder);

  Office& office_;
  World& world_;
  Tasks& tasks_;
  Journals journals_{office_, tasks_};
  std::set<JobId> delivered_;  // Of the jobs that run at most once.
};

}  // namespace muster::simulation
