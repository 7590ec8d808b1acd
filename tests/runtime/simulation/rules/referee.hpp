#pragma once

#include "tests/runtime/simulation/node.hpp"
#include "tests/runtime/simulation/rules/cron_rules.hpp"
#include "tests/runtime/simulation/rules/dispatch_rules.hpp"
#include "tests/runtime/simulation/rules/task_rules.hpp"
#include "tests/runtime/simulation/rules/topic_rules.hpp"
#include "tests/runtime/simulation/rules/wallet_rules.hpp"

namespace muster::simulation {

/// Sees each committed entry as the reference state applies it, and holds it to every rule.
class Referee {
 public:
  explicit Referee(Stage& stage);
  Referee(const Referee&) = delete;

  [[nodiscard]] const Chronicle& chronicle() const { return chronicle_; }
  TopicRules& topics() { return topics_; }
  WalletRules& wallets() { return wallets_; }

  /// Once every job has finished and no letter is on its way.
  void audit();

 private:
  void check(State& state, const Entry& entry, HashedState& store);

  Stage& stage_;
  Chronicle chronicle_;
  DispatchRules dispatch_;
  TaskRules tasks_;
  CronRules cron_;
  TopicRules topics_;
  WalletRules wallets_;
};

}  // namespace muster::simulation
