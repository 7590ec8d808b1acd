// The behaviours of Erlang/OTP's supervisor_SUITE that concern restarts.
// otp_lifecycle_test.cpp has the other numbers.

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/supervisors/stage.hpp"

namespace muster::supervisors::test {
namespace {

using namespace std::chrono_literals;

constexpr ChildSettings transient{.restart = Restart::transient};

class OtpRestart : public testing::Test, public Stage {};

TEST_F(OtpRestart, B09_APermanentChildComesBackAfterAnyExit) {
  boot(one_for_one({child("a")}, roomy));
  trace();
  for (End how :
       {End::normal, End::shutdown, End::shutdown_with_detail, End::crash, End::exception}) {
    end("a", how);
    EXPECT_EQ(trace(), "-a +a");
  }
  kill("a");
  EXPECT_EQ(trace(), "-a +a");
}

TEST_F(OtpRestart, B10_ATransientChildComesBackOnlyAfterACrash) {
  boot(one_for_all({child("a", transient), child("b")}, {.intensity = 2}));
  const ActorRef sibling = actor("b");
  for (End how : {End::normal, End::shutdown, End::shutdown_with_detail}) {
    end("a", how);
    EXPECT_EQ(states(), "a:stopped b:running");
    ASSERT_TRUE(restart_child("a"));
  }
  EXPECT_EQ(actor("b"), sibling);
  crash("a");
  kill("a");
  EXPECT_EQ(states(), "a:running b:running");
}

TEST_F(OtpRestart, B11_ATemporaryChildNeverComesBackAndFreesItsId) {
  boot(one_for_one({}, {.intensity = 0}));
  for (End how : {End::normal, End::shutdown, End::crash}) {
    ASSERT_TRUE(start_child(child("a", temporary)));
    end("a", how);
    EXPECT_EQ(trace(), "+a -a");
    EXPECT_EQ(count_children(), ChildCounts{});
  }
}

TEST_F(OtpRestart, B12_ATemporaryChildStoppedByASiblingsRestartIsDropped) {
  boot(rest_for_one({child("a"), child("b", temporary), child("c", transient)}));
  crash("a");
  EXPECT_EQ(states(), "a:running c:running");
}

TEST_F(OtpRestart, B13_OneForOneKeepsTheSiblingAndSharesOneBudget) {
  boot(one_for_one({child("a"), child("b")}, {.intensity = 2}));
  const ActorRef sibling = actor("b");
  crash("a");
  EXPECT_EQ(actor("b"), sibling);
  crash("b");
  EXPECT_FALSE(ended);
  trace();
  crash("a");
  EXPECT_EQ(trace(), "-a ?b -b");
  EXPECT_EQ(ended, (Exit{true, "shutdown: restarting a would exceed intensity 2 in 5 s"}));
  EXPECT_TRUE(root.actor().has_exited());
}

TEST_F(OtpRestart, B14_OneForAllReplacesEveryHandleForOneRestart) {
  boot(one_for_all({child("a"), child("b"), child("c")}, {.intensity = 1}));
  const auto before = which_children();
  crash("b");
  EXPECT_EQ(states(), "a:running b:running c:running");
  for (const ChildInfo& old : before) EXPECT_NE(actor(old.id), old.actor);
  crash("b");
  EXPECT_TRUE(ended);
}

TEST_F(OtpRestart, B15_RestForOneReplacesOnlyTheLaterHandles) {
  boot(rest_for_one({child("a"), child("b"), child("c"), child("d")}));
  const ActorRef earlier = actor("a");
  const ActorRef later = actor("c");
  trace();
  crash("b");
  EXPECT_EQ(trace(), "-b ?d -d ?c -c +b +c +d");
  EXPECT_EQ(actor("a"), earlier);
  EXPECT_NE(actor("c"), later);
}

TEST_F(OtpRestart, B16_ADynamicChildRestartsAloneWithItsArgumentOnTheSharedBudget) {
  boot(dynamic(child("template"), {.intensity = 2}));
  ASSERT_TRUE(start_dynamic("x"));
  ASSERT_TRUE(start_dynamic("y"));
  crash("x");
  crash("y");
  EXPECT_EQ(trace(), "+x +y -x +x -y +y");
  crash("x");
  EXPECT_TRUE(ended);
}

TEST_F(OtpRestart, B17_CrashesSpacedWiderThanThePeriodNeverEscalate) {
  boot(one_for_one({child("a")}, {.intensity = 1, .period = 1s}));
  for (int round = 0; round < 10; ++round) {
    advance(1001ms);
    crash("a");
  }
  EXPECT_FALSE(ended);
  advance(1000ms);  // A restart that is exactly one period old still counts.
  crash("a");
  EXPECT_TRUE(ended);
}

TEST_F(OtpRestart, B18_AChildThatCannotStartDrainsTheBudgetUnderEveryStrategy) {
  for (auto strategy : {one_for_one, one_for_all, rest_for_one}) {
    scripts.clear();
    boot(strategy({child("a"), child("b"), child("c")}, {.intensity = 4}));
    const ActorRef sibling = actor("a");
    scripts["b"].start = Script::Start::fails;
    crash("b");
    const Lines seen = events();
    EXPECT_EQ(std::count(seen.begin(), seen.end(), "start_failed b: cannot start"), 4);
    EXPECT_TRUE(ended);
    EXPECT_TRUE(sibling.has_exited());
  }
  boot(dynamic(child("template"), {.intensity = 4}));
  const ActorRef sibling = *start_dynamic("x");
  ASSERT_TRUE(start_dynamic("y"));
  scripts["y"].start = Script::Start::fails;
  crash("y");
  EXPECT_TRUE(ended);
  EXPECT_TRUE(sibling.has_exited());
}

/// B's first restart fails when the test says so; its next one succeeds.
std::string fail_b_once(Stage& stage, decltype(one_for_all) strategy) {
  stage.scripts["b"].ready_after = 1ms;
  stage.boot(strategy({stage.child("a"), stage.child("b", {.ready_within = 1s}), stage.child("c")},
                      roomy));
  stage.advance(1ms);
  stage.crash("a");
  stage.trace();
  stage.contexts["b"]->fail("no luck");
  stage.settle();
  stage.advance(1ms);
  return stage.trace();
}

TEST_F(OtpRestart, B19_OneForAllStopsTheNewSiblingBeforeItRetries) {
  EXPECT_EQ(fail_b_once(*this, one_for_all), "-b ?a -a +a +b +c");
}

TEST_F(OtpRestart, B20_RestForOneKeepsTheNewEarlierSiblingWhenItRetries) {
  EXPECT_EQ(fail_b_once(*this, rest_for_one), "-b +b +c");
}

/// Leaves "a" in a loop of starts that each time out after 10 ms.
void enter_retry_loop(Stage& stage) {
  stage.scripts["a"].ready_after = 1ms;
  stage.boot(one_for_one({stage.child("a", {.ready_within = 10ms}), stage.child("b")}, roomy));
  stage.advance(1ms);
  stage.scripts["a"].ready_after.reset();
  stage.crash("a");
  stage.advance(30ms);
}

TEST_F(OtpRestart, B21_AChildInARetryLoopRefusesRestartAndDeleteYetCanBeStopped) {
  enter_retry_loop(*this);
  Lines answers;
  auto note = [&](const auto& result) { answers.push_back(verdict(result)); };
  root.which_children(
      [&](auto children) { answers.emplace_back(to_string(children->back().state)); });
  root.restart_child("a", note);
  root.delete_child("a", note);
  root.terminate_child("a", note);
  settle();
  advance(1s);
  EXPECT_EQ(answers, (Lines{"restarting", "restarting", "restarting", "ok"}));
  EXPECT_EQ(states(), "a:stopped b:running");
}

TEST_F(OtpRestart, B21_ASupervisorInARetryLoopCanBeStopped) {
  enter_retry_loop(*this);
  stop();
  EXPECT_EQ(ended, (Exit{true, "shutdown"}));
}

TEST_F(OtpRestart, B22_ASubtreeThatGivesUpIsRebuiltFromItsOriginalSpecs) {
  boot(one_for_all(
      {child("sibling"), supervisor("sub", one_for_one({child("a"), child("b", transient)}))}));
  ASSERT_TRUE(terminate_child("sibling"));
  end("sub/b", End::normal);
  ASSERT_TRUE(delete_child("b", "sub"));
  ASSERT_TRUE(start_child(child("added"), "sub"));
  crash("sub/a");
  EXPECT_EQ(states("sub"), "a:running added:running");
  crash("sub/a");
  EXPECT_EQ(states(), "sibling:running sub:running");
  EXPECT_EQ(states("sub"), "a:running b:running");
  crash("sub/a");  // Its window is empty again.
  EXPECT_FALSE(ended);
}

TEST_F(OtpRestart, B22_ATransientSupervisorThatGivesUpStaysStopped) {
  boot(one_for_one({supervisor("sub", one_for_one({child("a")}, {.intensity = 0}), transient)}));
  crash("sub/a");
  EXPECT_EQ(states(), "sub:stopped");
}

TEST_F(OtpRestart, B29_ARestartingChildCountsAsAWorkerButNotAsActive) {
  enter_retry_loop(*this);
  ChildCounts counts;
  root.count_children([&](auto answer) { counts = *answer; });
  settle();
  advance(10ms);
  EXPECT_EQ(counts, (ChildCounts{.specs = 2, .active = 1, .workers = 2}));
}

constexpr ChildSettings significant_temporary{.restart = Restart::temporary, .significant = true};
constexpr ChildSettings significant_transient{.restart = Restart::transient, .significant = true};
constexpr SupervisorSettings with_any{.intensity = 100,
                                      .auto_shutdown = AutoShutdown::any_significant};
constexpr SupervisorSettings with_all{.intensity = 100,
                                      .auto_shutdown = AutoShutdown::all_significant};

TEST_F(OtpRestart, B32_AnyEndOfATemporarySignificantChildShutsDown) {
  for (End how : {End::normal, End::shutdown, End::crash}) {
    boot(one_for_one({child("a", significant_temporary), child("b", significant_temporary)},
                     with_any));
    end("a", how);
    EXPECT_EQ(ended, (Exit{true, "shutdown: a has ended"}));
  }
}

TEST_F(OtpRestart, B32_OnlyACleanEndOfATransientSignificantChildShutsDown) {
  boot(one_for_one({child("a", significant_transient)}, with_any));
  crash("a");
  EXPECT_FALSE(ended);
  end("a", End::normal);
  EXPECT_TRUE(ended);
}

TEST_F(OtpRestart, B32_AllSignificantWaitsForTheLast) {
  boot(one_for_one(
      {child("a", significant_temporary), child("b", significant_transient), child("c")},
      with_all));
  tell(actor("a"), End::normal);
  tell(actor("b"), End::crash);
  settle();
  EXPECT_EQ(states(), "b:running c:running");
  end("b", End::normal);
  EXPECT_TRUE(ended);
}

TEST_F(OtpRestart, B33_OrderedStopsAndOtherChildrenNeverShutDown) {
  for (const SupervisorSettings& settings : {with_any, with_all}) {
    boot(one_for_all(
        {child("a"), child("b", significant_temporary), child("c", significant_transient),
         child("d", transient), child("e", temporary)},
        settings));
    end("e", End::crash);
    crash("a");
    ASSERT_TRUE(terminate_child("c"));
    end("d", End::normal);
    EXPECT_EQ(states(), "a:running c:stopped d:stopped");
    EXPECT_FALSE(ended);
    stop();
  }
}

TEST_F(OtpRestart, B34_AutoShutdownClimbsOnlyThroughSignificantSupervisors) {
  const auto inner = one_for_one({child("a", significant_transient)}, with_any);
  boot(one_for_one({supervisor("plain", inner, transient),
                    supervisor("significant", inner, significant_transient)},
                   with_any));
  end("plain/a", End::normal);
  EXPECT_EQ(states(), "plain:stopped significant:running");
  end("significant/a", End::normal);
  EXPECT_TRUE(ended);
}

}  // namespace
}  // namespace muster::supervisors::test
