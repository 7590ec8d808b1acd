#include "tests/runtime/simulation/rules/referee.hpp"

#include "tests/runtime/audit/audit.hpp"
#include "tests/runtime/simulation/rules/budget_rules.hpp"
#include "tests/runtime/simulation/rules/life_rules.hpp"

namespace muster::simulation {
namespace {

/// To work out every index afresh costs as much as many entries, and a leaked key stays leaked.
constexpr std::uint64_t entries_per_audit = 150;

/// Skews add up to some hours at most, and a wrong clock is off by days.
void check_time(const LogTime& time) {
  require(abs(time.wall - first_day) < 24h && time.elapsed < ElapsedTime{24h},
          "an entry bears the time of one wrong clock");
}

}  // namespace

Referee::Referee(Stage& stage)
    : stage_(stage),
      chronicle_(stage.history, stage.plan.replica.shards),
      dispatch_(stage.world, stage.plan.replica.shards),
      tasks_(stage.world, stage.plan, chronicle_),
      cron_(stage.world, stage.plan.replica.shards),
      topics_(stage.world),
      wallets_(stage.world, chronicle_) {
  stage.history.on_entry = [this](State& state, const Entry& entry, HashedState& store) {
    check(state, entry, store);
  };
}

void Referee::audit() {
  for (ShardId shard = 0; shard < stage_.plan.replica.shards; ++shard)
    test::audit(test::read_all(stage_.history.store(shard)));
  audit_lives(stage_.world, chronicle_);
  tasks_.audit();
  cron_.audit();
  topics_.audit(chronicle_);
  wallets_.audit();
}

void Referee::check(State& state, const Entry& entry, HashedState& store) {
  const Chapter chapter = chronicle_.note(state, entry, store.last_commit());
  check_time(entry.time);
  check_lives(stage_.world, chronicle_, chapter);
  check_budget(stage_.world, chapter);
  dispatch_.check(chapter);
  tasks_.check(chapter);
  cron_.check(chapter);
  topics_.check(chapter);
  wallets_.check(chapter);
  if (state.header.applied_index % entries_per_audit == 0) test::audit(test::read_all(store));
}

}  // namespace muster::simulation
