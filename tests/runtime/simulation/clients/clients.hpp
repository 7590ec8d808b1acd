#pragma once

#include "tests/runtime/simulation/clients/caller.hpp"
#include "tests/runtime/simulation/rules/ledger.hpp"

namespace muster::simulation {

/// A producer, a worker and a reader in each node's process, for queues that use no feature. They
/// tell the ledger all that they hear, and know nothing but their answers.
class Clients {
 public:
  Clients(World& world, const Plan& plan, Caller& caller, Ledger& ledger);

  void start(Node& node);
  /// From now on workers only finish the jobs that there are.
  void wind_down() { winding_down_ = true; }
  void stop() { stopped_ = true; }

 private:
  /// A job in a worker's hands.
  struct Attempt {
    Node& node;
    Ledger::Record& record;
    JobRef token;
    Fence fence;
    Micros safe_until;  // Its lease cannot lapse sooner.
  };
  using Then = std::function<void(const Reply&, Ledger::Moment asked)>;

  void widen(Node& node);
  void produce(Node& node);
  void read(Node& node);
  void await(Node& node, const Ledger::Record& record);
  void fetch(Node& node);
  void work(Attempt attempt);
  void heartbeat(const Attempt& attempt);
  void finish(const Attempt& attempt);
  void conclude(const Attempt& attempt, const Command& command, Status status);
  void hand_back(const Attempt& attempt, Command command);
  bool accepted(const Attempt& attempt, const Reply& reply, Ledger::Moment asked);

  NewJob new_job();
  void ask(Node& node, Operation operation, Then then);

  World& world_;
  const Plan& plan_;
  Caller& caller_;
  Ledger& ledger_;
  std::vector<std::string> queues_;  // The last is the wide one.
  bool widened_ = false;
  bool winding_down_ = false;
  bool stopped_ = false;
};

}  // namespace muster::simulation
