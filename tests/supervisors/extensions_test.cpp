// What the library adds to OTP, or does differently: readiness, backoff, the view, and what
// follows from threads that cannot be killed.

#include <gtest/gtest.h>

#include <atomic>

#include "muster/supervisors/root.hpp"
#include "supervisors/policy/backoff.hpp"
#include "tests/supervisors/stage.hpp"

namespace muster::supervisors::test {
namespace {

using namespace std::chrono_literals;

class Readiness : public testing::Test, public Stage {};

TEST_F(Readiness, TheNextChildStartsOnlyWhenThisOneIsReady) {
  scripts["a"].ready_after = 2s;
  boot(one_for_one(
      {supervisor("sub", one_for_one({child("a", {.ready_within = 3s})})), child("b")}));
  advance(1999ms);
  EXPECT_EQ(states(), "sub:starting b:stopped");
  EXPECT_FALSE(actor("sub/a"));
  EXPECT_FALSE(started);
  advance(5s);
  EXPECT_EQ(trace(), "+a +b");
  EXPECT_TRUE(started.value());
}

TEST_F(Readiness, AChildThatIsLateFailsOrExitsHasFailedToStart) {
  const auto spec = one_for_one({child("a", {.ready_within = 1s})});
  boot(spec);
  advance(1s);
  EXPECT_EQ(started.value().failure().message(), "a: not ready within 1 s");

  boot(spec);
  contexts["a"]->fail("port in use");
  settle();
  EXPECT_EQ(started.value().failure().message(), "a: port in use");

  scripts["a"].start = Script::Start::exits_at_once;
  boot(spec);
  EXPECT_EQ(started.value().failure().message(), "a: boom");
  EXPECT_EQ(trace(), "+a -a +a -a +a -a");
}

TEST_F(Readiness, AReportFromAnEarlierLifeIsIgnored) {
  boot(one_for_one({child("a", {.ready_within = 1s})}));
  const auto first_life = contexts["a"];
  first_life->ready();
  settle();
  crash("a");
  first_life->ready();
  first_life->fail("late");
  settle();
  EXPECT_EQ(states(), "a:starting");
}

TEST_F(Readiness, AStopCutsTheBootShort) {
  boot(one_for_one({child("a"), child("b", {.ready_within = forever}), child("c")}));
  stop();
  EXPECT_EQ(trace(), "+a +b ?b -b ?a -a");
  EXPECT_EQ(started.value().failure().message(), "node: shutdown");
}

TEST_F(Readiness, ASupervisorThatIsReadyAtOnceRetriesAChildThatCannotStart) {
  scripts["a"].start = Script::Start::fails;
  const ChildSettings patient{.backoff = Backoff{.min = 1s}, .spends_budget = false};
  boot(one_for_one({child("a", patient), child("b")}, {.ready_at_once = true}));
  EXPECT_TRUE(started.value());
  EXPECT_EQ(states(), "a:restarting b:running");
  scripts["a"].start = Script::Start::succeeds;
  advance(1s);
  EXPECT_EQ(states(), "a:running b:running");
}

TEST(BackoffDelay, DoublesUpToTheCapAndAddsJitterAfterIt) {
  BackoffCounter counter{{.min = 100ms, .max = 500ms, .random_factor = 0.5}};
  for (Duration expected : {100ms, 200ms, 400ms, 500ms}) EXPECT_EQ(counter.next_delay(0), expected);
  EXPECT_EQ(counter.next_delay(0.8), 700ms);
  for (int restart = 0; restart < 200; ++restart) ASSERT_EQ(counter.next_delay(0), 500ms);
}

TEST(BackoffDelay, StartsAfreshAfterHalfwayBetweenMinAndMaxByDefault) {
  BackoffCounter counter{{.min = 100ms, .max = 500ms}};
  EXPECT_EQ(counter.next_delay(0), 100ms);
  counter.stayed_up(299ms);
  EXPECT_EQ(counter.next_delay(0), 200ms);
  counter.stayed_up(300ms);
  EXPECT_EQ(counter.next_delay(0), 100ms);
}

class BackingOff : public testing::Test, public Stage {
 protected:
  /// Crashes "a", and measures how long it stays away.
  Duration downtime() {
    crash("a");
    Duration waited{0};
    for (; !actor("a") && waited < 1min; ++waited) advance(1ms);
    return waited;
  }
};

TEST_F(BackingOff, RestartsWaitForTheDelayAndALongLifeResetsIt) {
  random = 0.5;
  const Backoff backoff{.min = 100ms, .max = 10s, .random_factor = 0.2, .reset_after = 1s};
  boot(one_for_one({child("a", {.backoff = backoff})}, roomy));
  EXPECT_EQ(downtime(), 110ms);
  advance(600ms);
  EXPECT_EQ(downtime(), 220ms);
  advance(600ms);  // Two short lives do not add up to a long one.
  EXPECT_EQ(downtime(), 440ms);
  advance(1s);
  EXPECT_EQ(downtime(), 110ms);
}

TEST_F(BackingOff, AFailedStartBacksOffTooAndMaxRestartsGivesUp) {
  const Backoff backoff{.min = 10s, .max = 1min, .max_restarts = 2};
  boot(one_for_one({child("a", {.backoff = backoff})}, {.intensity = 1, .period = 5s}));
  scripts["a"].start = Script::Start::fails;
  crash("a");
  advance(29999ms);
  EXPECT_EQ(states(), "a:restarting");
  advance(1ms);
  EXPECT_TRUE(ended);
  EXPECT_EQ(events(), (Lines{"crashed a: boom", "start_failed a: cannot start",
                             "start_failed a: cannot start",
                             "gave_up node: restarting a would exceed its max_restarts"}));
}

TEST_F(BackingOff, ItStillSpendsBudgetByDefault) {
  boot(one_for_one({child("a", {.backoff = Backoff{}})}, {.intensity = 1}));
  EXPECT_EQ(downtime(), 100ms);
  crash("a");
  EXPECT_TRUE(ended);
}

TEST_F(BackingOff, AChildThatSpendsNoBudgetRestartsPromptlyAndNeverEscalates) {
  const Backoff backoff{.min = 10ms, .max = 20ms, .prompt_restarts = 2};
  boot(one_for_one({child("a", {.backoff = backoff, .spends_budget = false})}, {.intensity = 0}));
  for (Duration expected : {0ms, 0ms, 10ms}) EXPECT_EQ(downtime(), expected);
  for (int round = 0; round < 100; ++round) ASSERT_EQ(downtime(), 20ms);
}

TEST_F(BackingOff, TheGroupStopsAtOnceAndStartsAfterTheDelay) {
  boot(rest_for_one({child("first"), child("a", {.backoff = Backoff{}}), child("last")}, roomy));
  crash("a");
  EXPECT_EQ(states(), "first:running a:restarting last:stopped");
  ASSERT_TRUE(restart_child("last"));
  trace();
  advance(100ms);
  EXPECT_EQ(trace(), "?last -last +a +last");
}

TEST_F(BackingOff, ATerminateOrASiblingsRestartCancelsTheWait) {
  boot(rest_for_one({child("first"), child("a", {.backoff = Backoff{}})}, roomy));
  crash("a");
  crash("first");
  advance(1s);
  EXPECT_EQ(trace(), "+first +a -a -first +first +a");
  crash("a");
  ASSERT_TRUE(terminate_child("a"));
  advance(1s);
  EXPECT_EQ(states(), "first:running a:stopped");
}

class Stopping : public testing::Test, public Stage {};

TEST_F(Stopping, StaticChildrenCanShareOneDeadline) {
  scripts["a"].drains_for = scripts["b"].drains_for = forever;
  boot(one_for_one(
      {supervisor("one", one_for_one({child("a")})), supervisor("two", one_for_one({child("b")}))},
      {.stop_together = true}));
  stop();
  EXPECT_EQ(trace(), "+a +b ?b ?a");
  advance(5s);
  EXPECT_TRUE(ended);
}

TEST_F(Stopping, AKilledSupervisorsDescendantsAreGoneBeforeItsSuccessorStarts) {
  const auto inner = one_for_one({child("b"), child("c")});
  boot(one_for_one(
      {supervisor("sub", one_for_one({child("a"), supervisor("inner", inner)})), child("d")}));
  trace();
  kill("sub");
  EXPECT_EQ(trace(), "-c -b -a +a +b +c");
  EXPECT_EQ(events(), (Lines{"crashed sub: killed", "restarted sub"}));
  EXPECT_EQ(registry->branch("sub").value().restarts, 1U);
  kill("node");
  EXPECT_EQ(trace(), "-d -c -b -a");
  EXPECT_EQ(ended, (Exit{false, "killed"}));
}

TEST_F(Stopping, ASupervisorThatOverstaysItsTimeoutStrandsNobody) {
  scripts["b"].drains_for = forever;
  const auto inner = one_for_one({child("a"), child("b", {.shutdown = forever})});
  boot(one_for_one({child("first"), supervisor("sub", inner, {.shutdown = 1s})}));
  trace();
  stop();
  advance(1s);
  EXPECT_EQ(trace(), "?b -b -a ?first -first");
}

TEST_F(Stopping, ExitsDuringAGroupRestartCostNothingMore) {
  scripts["c"].drains_for = 1s;
  boot(one_for_all({child("a"), child("b"), child("c")}, {.intensity = 1}));
  trace();
  crash("a");
  crash("b");
  advance(1s);
  EXPECT_EQ(trace(), "-a ?c -b -c +a +b +c");
}

class View : public testing::Test, public Stage {};

TEST_F(View, ShowsPathsKindsStatesRestartsAndExits) {
  boot(one_for_one(
      {supervisor("store", rest_for_one({child("log"), child("index")})), child("api")}));
  end("store/log", End::exception);
  const TreeEntry tree = registry->tree();
  EXPECT_EQ(tree.path, "node");
  EXPECT_EQ(tree.state, State::running);
  const TreeEntry& store = tree.children.at(0);
  EXPECT_EQ(store.kind, Kind::supervisor);
  EXPECT_EQ(store.restarts, 0U);
  EXPECT_EQ(store.last_exit, "");
  EXPECT_EQ(store.children.at(0).path, "store/log");
  EXPECT_EQ(store.children.at(0).kind, Kind::worker);
  EXPECT_EQ(store.children.at(0).restarts, 1U);
  EXPECT_EQ(store.children.at(0).last_exit, "exception: thrown");
  EXPECT_EQ(store.children.at(1).last_exit, "shutdown");
  EXPECT_EQ(contexts["log"]->path, "store/log");
  EXPECT_EQ(events(), (Lines{"crashed store/log: exception: thrown", "restarted store/log",
                             "restarted store/index"}));
}

TEST_F(View, FindsAPathWithOrWithoutTheRootsName) {
  boot(one_for_one({supervisor("store", one_for_one({child("log")}))}));
  ASSERT_TRUE(actor("store/log"));
  EXPECT_EQ(actor("node/store/log"), actor("store/log"));
  EXPECT_EQ(actor("node"), root.actor());
  for (const char* path : {"log", "store/log/more", "nodestore", "/store", "store//log"}) {
    EXPECT_FALSE(registry->branch(path)) << path;
    EXPECT_FALSE(registry->kill(path)) << path;
  }
  EXPECT_FALSE(registry->find_supervisor("store/log"));
}

TEST_F(View, ALabelMayBeAnyBytesAndNamesOneChild) {
  boot(dynamic(child("template")));
  const std::string label{"a/b%\n\0\xff", 7};
  const ActorRef labelled = *start_dynamic(label);
  EXPECT_EQ(registry->tree().children.at(0).id, label);
  EXPECT_EQ(registry->tree().children.at(0).path, "a%2Fb%25%0A%00%FF");
  EXPECT_EQ(actor(path_segment(label)), labelled);
  EXPECT_EQ(start_dynamic(label).failure().actor, labelled);
  EXPECT_TRUE(terminate_child(label));
  ASSERT_TRUE(start_dynamic("#1"));
  ASSERT_TRUE(start_dynamic(""));
  EXPECT_EQ(states(), "#1:running #2:running");
}

TEST_F(View, WhoeverHearsOfAnExitFirstNeitherFindsTheChildNorIsRefusedItsLabel) {
  boot(dynamic(child("template", {.restart = Restart::transient})));
  const ActorRef first = *start_dynamic("x");
  std::string answer;
  // CAF tells the latest observer first, so this runs before the supervisor hears.
  first.on_exit([&](const Exit&) {
    EXPECT_FALSE(actor("x"));
    root.start_dynamic_child("x", "x", [&](const auto& result) { answer = verdict(result); });
  });
  end("x", End::normal);
  EXPECT_EQ(answer, "ok");
  EXPECT_EQ(trace(), "+x -x +x");
}

TEST_F(View, ASpecFunctionIsAskedAtEveryStart) {
  std::vector<ChildSpec> kept{child("a")};
  boot(one_for_one({supervisor("sub", [&](const ChildContext&) { return one_for_one(kept); })}));
  kept.push_back(child("b"));
  kill("sub");
  EXPECT_EQ(states("sub"), "a:running b:running");
}

TEST(Threads, ARootIsStartedCalledAndStoppedFromAPlainThread) {
  LiveSystem system;
  EXPECT_EQ(Root::start(system.get(), one_for_one({worker("a", nullptr)})).failure().path, "a");

  const auto root = Root::start(system.get(), one_for_one({worker("a", start_idle)}));
  const Supervisor& top = root->supervisor();
  const ActorRef added = *top.start_child(worker("b", start_idle));
  EXPECT_TRUE(top.terminate_child(added));
  EXPECT_TRUE(top.restart_child("b"));
  EXPECT_TRUE(top.terminate_child("a"));
  EXPECT_TRUE(top.delete_child("a"));
  EXPECT_EQ(top.which_children()->at(0).id, "b");
  EXPECT_EQ(verdict(top.start_dynamic_child("x", "")), "unsupported");
  EXPECT_FALSE(root->wait_for(0ms));
  EXPECT_EQ(root->stop(), (Exit{true, "shutdown"}));
  EXPECT_EQ(verdict(top.count_children()), "supervisor_down");
}

TEST(Threads, TheOwnerIsToldWhenTheRootGivesUp) {
  LiveSystem system;
  std::atomic<int> told = 0;
  const auto root =
      Root::start(system.get(), one_for_one({worker("a", start_idle)}, {.intensity = 0}),
                  {.on_end = [&](const Exit&) { ++told; }});
  EXPECT_TRUE(root->registry()->kill("a"));
  EXPECT_EQ(root->wait().reason, "shutdown: restarting a would exceed intensity 0 in 5 s");
  EXPECT_EQ(told, 1);
}

TEST(Threads, AStuckChildIsAbandonedSoThatItsSuccessorStartsAndShutdownCompletes) {
  LiveSystem system;
  std::promise<void> release;
  const ChildSettings impatient{.shutdown = 10ms, .abandon_after = 10ms, .ready_within = forever};
  const auto stuck = worker("stuck", start_stuck(release.get_future()), impatient);
  std::atomic<int> abandoned = 0;
  const auto root = Root::start(
      system.get(), one_for_one({supervisor("sub", one_for_one({stuck}))}),
      {.on_event = [&](const Event& event) { abandoned += event.type == Event::Type::abandoned; }});
  const Registry& registry = *root->registry();

  registry.kill("sub");
  EXPECT_TRUE(eventually([&] { return registry.branch("sub").value().restarts == 1; }));
  EXPECT_TRUE(registry.find("sub/stuck"));
  EXPECT_EQ(registry.abandoned(), 1U);

  EXPECT_TRUE(registry.find_supervisor("sub").terminate_child("stuck"));
  EXPECT_EQ(registry.branch("sub/stuck").value().state, State::abandoned);
  EXPECT_TRUE(registry.find_supervisor("sub").restart_child("stuck"));
  root->stop();
  EXPECT_EQ(abandoned, 3);
  EXPECT_EQ(registry.abandoned(), 3U);

  release.set_value();
  EXPECT_TRUE(eventually([&] { return registry.abandoned() == 0; }));
}

}  // namespace
}  // namespace muster::supervisors::test
