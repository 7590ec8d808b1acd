// The behaviours of Erlang/OTP's supervisor_SUITE that concern starting, stopping and the calls.
// otp_restart_test.cpp has the other numbers.

#include <gtest/gtest.h>

#include <limits>

#include "tests/supervisors/stage.hpp"

namespace muster::supervisors::test {
namespace {

using namespace std::chrono_literals;

class OtpLifecycle : public testing::Test, public Stage {
 protected:
  /// Why `spec` does not start.
  std::string refusal_of(SupervisorSpec spec) {
    boot(std::move(spec));
    const Result<> result = started.value();
    return result ? "started" : verdict(result) + " " + result.failure().message();
  }
};

TEST_F(OtpLifecycle, B01_AnEmptySupervisorStartsAndStops) {
  EXPECT_EQ(refusal_of(one_for_one({})), "started");
  EXPECT_FALSE(ended);
  stop();
  EXPECT_EQ(ended, (Exit{true, "shutdown"}));
  EXPECT_TRUE(root.actor().has_exited());
}

TEST_F(OtpLifecycle, B02_BadSettingsAreRefusedByName) {
  EXPECT_EQ(refusal_of({.strategy = static_cast<Strategy>(7)}),
            "invalid_spec node: unknown strategy");
  for (Duration period : {0ms, -1ms, forever}) {
    EXPECT_EQ(refusal_of(one_for_one({}, {.period = period})),
              "invalid_spec node: period must be between 1 ms and a year");
  }
  for (int intensity : {-1, std::numeric_limits<int>::max()}) {
    EXPECT_EQ(refusal_of(one_for_one({}, {.intensity = intensity})),
              "invalid_spec node: intensity must be between 0 and 1000000");
  }
  EXPECT_EQ(refusal_of(dynamic(child("a"), {.auto_shutdown = AutoShutdown::any_significant})),
            "invalid_spec node: a dynamic supervisor has no auto_shutdown");
}

TEST_F(OtpLifecycle, B03_BadChildSpecsAreRefusedBeforeAnyChildStarts) {
  const std::vector<std::pair<ChildSpec, std::string>> cases = {
      {child(""), "node: a child has no id"},
      {child("a"), "a: duplicate id"},
      {worker("b", nullptr), "b: no start function"},
      {child("b", {.shutdown = -1ms}), "b: shutdown must be between 0 and a year, or forever"},
      {child("b", {.ready_within = -1ms}),
       "b: ready_within must be between 1 ms and a year, or forever"},
      {child("b", {.significant = true}), "b: a significant child must be transient or temporary"},
      {child("b", {.restart = Restart::transient, .significant = true}),
       "b: a significant child needs a supervisor with auto_shutdown"},
      {child("b", {.spends_budget = false}),
       "b: a child that spends no restart budget needs a backoff"},
      {child("b", {.backoff = Backoff{.min = 0ms}}), "b: backoff.min must be positive"},
      {child("b", {.backoff = Backoff{.max = forever}}),
       "b: backoff.max must be between backoff.min and a year"},
      {child("b", {.backoff = Backoff{.random_factor = std::numeric_limits<double>::quiet_NaN()}}),
       "b: backoff.random_factor must be between 0 and 1"},
  };
  for (const auto& [spec, message] : cases) {
    EXPECT_EQ(refusal_of(one_for_one({child("a"), spec})), "invalid_spec " + message);
  }
  EXPECT_EQ(trace(), "");
}

TEST_F(OtpLifecycle, B04_OmittedSettingsReadBackAsTheDefaults) {
  const SupervisorSpec spec{.children = {child("a"), supervisor("sub", one_for_one({}))}};
  EXPECT_EQ(spec.strategy, Strategy::one_for_one);
  EXPECT_EQ(spec.settings.intensity, 1);
  EXPECT_EQ(spec.settings.period, 5s);
  boot(spec);
  const auto children = which_children();
  ASSERT_EQ(children.size(), 2U);
  EXPECT_EQ(children[0].kind, Kind::supervisor);
  EXPECT_EQ(children[0].settings.shutdown, forever);
  EXPECT_EQ(children[1].kind, Kind::worker);
  EXPECT_EQ(children[1].settings.restart, Restart::permanent);
  EXPECT_EQ(children[1].settings.shutdown, 5s);
  EXPECT_FALSE(children[1].settings.significant);
}

TEST_F(OtpLifecycle, B05_AnIgnoredChildIsStoppedUnlessTemporaryOrDynamic) {
  for (const char* id : {"a", "b", "c", "d"}) scripts[id].start = Script::Start::is_ignored;
  boot(one_for_one({child("a"), child("b", temporary), child("e")}));
  EXPECT_FALSE(*start_child(child("c")));
  EXPECT_FALSE(*start_child(child("d", temporary)));
  EXPECT_EQ(states(), "a:stopped e:running c:stopped");
  stop();

  boot(dynamic(child("template")));
  EXPECT_FALSE(*start_dynamic("a"));
  EXPECT_EQ(states(), "");
}

TEST_F(OtpLifecycle, B06_AFailedStartChildGivesTheReasonAndKeepsNoSpec) {
  boot(one_for_one({}, {.intensity = 0}));
  scripts["a"].start = Script::Start::fails;
  EXPECT_EQ(start_child(child("a")).failure().message(), "a: cannot start");
  scripts["a"].start = Script::Start::throws;
  EXPECT_EQ(start_child(child("a")).failure().message(), "a: exception: thrown");
  EXPECT_EQ(verdict(start_child(child("a", {.shutdown = -1s}))), "invalid_spec");
  EXPECT_EQ(count_children(), ChildCounts{});
}

TEST_F(OtpLifecycle, B07_AFailureDuringBootFailsTheWholeStartAndNamesTheChild) {
  scripts["d"].start = Script::Start::fails;
  const auto inner = one_for_one({child("c"), child("d"), child("e")});
  EXPECT_EQ(refusal_of(one_for_one({child("a"), child("b"), supervisor("sub", inner), child("f")})),
            "start_failed sub/d: cannot start");
  EXPECT_EQ(trace(), "+a +b +c ?c -c ?b -b ?a -a");
  EXPECT_FALSE(ended);
}

TEST_F(OtpLifecycle, B08_ChildrenStartInListOrderAndStopInReverse) {
  boot(one_for_all({child("z"), child("a"), child("m")}));
  EXPECT_EQ(trace(), "+z +a +m");
  crash("a");
  EXPECT_EQ(trace(), "-a ?m -m ?z -z +z +a +m");
  stop();
  EXPECT_EQ(trace(), "?m -m ?a -a ?z -z");
}

TEST_F(OtpLifecycle, B23_ACooperativeChildExitsWithShutdownAndASlowOneIsKilled) {
  scripts["slow"].drains_for = forever;
  boot(one_for_one({child("polite"), child("slow", {.shutdown = 1s})}));
  Lines reasons;
  for (const char* id : {"polite", "slow"}) {
    actor(id).on_exit([&](const Exit& exit) { reasons.push_back(exit.reason); });
  }
  stop();
  advance(999ms);
  EXPECT_EQ(trace(), "+polite +slow ?slow");
  advance(1ms);
  EXPECT_EQ(trace(), "-slow ?polite -polite");
  EXPECT_EQ(reasons, (Lines{"killed", "shutdown"}));
  EXPECT_EQ(events(), Lines{"crashed slow: killed: it did not stop within 1 s"});
}

TEST_F(OtpLifecycle, B24_BrutalKillDoesNotAskAndForeverWaitsForAWorker) {
  scripts["patient"].drains_for = 60s;
  boot(one_for_one(
      {child("patient", {.shutdown = forever}), child("brutal", {.shutdown = brutal_kill})}));
  stop();
  advance(59s);
  EXPECT_EQ(trace(), "+patient +brutal -brutal ?patient");
  advance(1s);
  EXPECT_TRUE(ended);
  EXPECT_EQ(events(), Lines{});
}

TEST_F(OtpLifecycle, B25_ShutdownCompletesWhileChildrenExitByThemselves) {
  scripts["e"].stops_with = End::crash;
  scripts["f"].drains_for = 1s;
  boot(one_for_all(
      {child("a"), child("b"), child("c", temporary), child("d"), child("e"), child("f")}));
  stop();
  trace();
  end("a", End::normal);
  end("b", End::shutdown_with_detail);
  end("c", End::crash);
  kill("d");
  advance(1s);
  EXPECT_EQ(trace(), "-a -b -c -d -f ?e -e");
  EXPECT_EQ(ended, (Exit{true, "shutdown"}));
  EXPECT_EQ(events(), (Lines{"crashed c: boom", "crashed d: killed", "crashed e: boom"}));
}

TEST_F(OtpLifecycle, B26_DynamicChildrenAreAskedAtOnceAndShareOneDeadline) {
  scripts["slow"].drains_for = 900ms;
  scripts["deaf"].drains_for = scripts["mute"].drains_for = forever;
  boot(dynamic(child("template", {.shutdown = 1s})));
  for (const char* name : {"slow", "deaf", "mute"}) ASSERT_TRUE(start_dynamic(name));
  trace();
  stop();
  EXPECT_EQ(trace(), "?mute ?deaf ?slow");
  advance(999ms);
  EXPECT_EQ(trace(), "-slow");
  advance(1ms);
  EXPECT_TRUE(ended);
}

TEST_F(OtpLifecycle, B27_AChildThatCutsItsLinkCannotHangTerminateChild) {
  scripts["a"].cuts_links = true;
  boot(one_for_one({child("a")}));
  EXPECT_EQ(verdict(terminate_child("a")), "ok");
  EXPECT_EQ(trace(), "+a ?a -a");
}

TEST_F(OtpLifecycle, B28_TheCallsOfAStaticSupervisor) {
  boot(one_for_all({child("a"), child("b")}, {.intensity = 0}));
  const ActorRef sibling = actor("b");
  const auto twice = start_child(child("a"));
  EXPECT_EQ(verdict(twice), "already_started");
  EXPECT_EQ(twice.failure().actor, actor("a"));
  EXPECT_EQ(verdict(restart_child("a")), "running");
  EXPECT_EQ(verdict(delete_child("a")), "running");
  EXPECT_EQ(verdict(terminate_child("nobody")), "not_found");
  EXPECT_EQ(verdict(restart_child("nobody")), "not_found");
  EXPECT_EQ(verdict(delete_child("nobody")), "not_found");
  EXPECT_EQ(verdict(start_dynamic("x")), "unsupported");

  EXPECT_EQ(verdict(terminate_child("a")), "ok");
  EXPECT_EQ(verdict(terminate_child("a")), "ok");
  EXPECT_EQ(verdict(start_child(child("a"))), "already_present");
  scripts["a"].start = Script::Start::fails;
  EXPECT_EQ(verdict(restart_child("a")), "start_failed");
  EXPECT_EQ(states(), "a:stopped b:running");
  scripts.clear();
  const ActorRef restarted = *restart_child("a");
  EXPECT_EQ(restarted, actor("a"));

  EXPECT_EQ(verdict(terminate_child("a")), "ok");
  EXPECT_EQ(verdict(delete_child("a")), "ok");
  EXPECT_EQ(verdict(start_child(child("a", temporary))), "ok");
  EXPECT_EQ(states(), "b:running a:running");
  EXPECT_EQ(verdict(terminate_child("a")), "ok");
  EXPECT_EQ(states(), "b:running");
  EXPECT_EQ(actor("b"), sibling);
}

TEST_F(OtpLifecycle, B28_TheCallsOfADynamicSupervisor) {
  boot(dynamic(child("template")));
  const ActorRef x = *start_dynamic("x");
  ASSERT_TRUE(start_dynamic("y"));
  EXPECT_EQ(count_children(), (ChildCounts{.specs = 1, .active = 2, .workers = 2}));
  EXPECT_EQ(verdict(start_child(child("z"))), "unsupported");
  EXPECT_EQ(verdict(restart_child("x")), "unsupported");
  EXPECT_EQ(verdict(delete_child("x")), "unsupported");
  EXPECT_EQ(verdict(terminate_child(stranger())), "not_found");
  EXPECT_EQ(verdict(terminate_child(x)), "ok");
  EXPECT_EQ(verdict(terminate_child(x)), "ok");
  EXPECT_EQ(states(), "y:running");
}

TEST_F(OtpLifecycle, B30_WhatATemporaryChildWasStartedWithIsNotRetained) {
  boot(one_for_one({}));
  auto is_retained = [&](const std::string& id, ChildSettings settings) {
    auto argument = std::make_shared<int>();
    const std::weak_ptr<int> watcher = argument;
    auto start = [held = std::move(argument)](const ChildContext& context) {
      return start_idle(context);
    };
    EXPECT_TRUE(start_child(worker(id, std::move(start), settings)));
    return !watcher.expired();
  };
  EXPECT_TRUE(is_retained("permanent", {}));
  EXPECT_FALSE(is_retained("temporary", temporary));
}

// No clock judges this. Linear work takes seconds; 10^10 steps would run into the suite's timeout.
TEST_F(OtpLifecycle, B31_AHundredThousandChildrenStartAndStop) {
  constexpr std::size_t count = 100'000;
  boot(dynamic(worker("template", start_idle)));
  std::vector<ActorRef> children;
  children.reserve(count);
  for (std::size_t n = 0; n < count; ++n) children.push_back(*start_dynamic(""));
  EXPECT_EQ(count_children().active, count);
  for (std::size_t n = 0; n < count; n += 2) ASSERT_TRUE(terminate_child(children[n]));
  EXPECT_EQ(count_children().active, count / 2);
  stop();
  for (const ActorRef& child : children) ASSERT_TRUE(child.has_exited());
  EXPECT_TRUE(ended);
}

TEST_F(OtpLifecycle, TheExitOfALinkedParentShutsItDownAndOtherExitsDoNot) {
  boot(one_for_one({child("a")}));
  send_down_message(stranger(), root.actor());
  EXPECT_EQ(trace(), "+a");
  const ActorRef parent = stranger();
  link(parent, root.actor());
  tell(parent, End::normal);
  settle();
  EXPECT_EQ(trace(), "?a -a");
  EXPECT_TRUE(ended);
}

TEST_F(OtpLifecycle, CallsWaitForASequenceAndAreRefusedOnceItEnds) {
  scripts["a"].drains_for = scripts["b"].drains_for = 1s;
  boot(one_for_one({child("a"), child("b")}));
  Lines answers;
  auto note = [&](const auto& result) { answers.push_back(verdict(result)); };
  root.terminate_child("a", note);
  root.delete_child("a", note);
  settle();
  EXPECT_EQ(answers, Lines{});
  advance(1s);
  EXPECT_EQ(answers, (Lines{"ok", "ok"}));

  stop();
  root.count_children(note);
  settle();
  advance(1s);
  root.count_children(note);
  Supervisor{}.count_children(note);
  EXPECT_EQ(answers, (Lines{"ok", "ok", "supervisor_down", "supervisor_down", "supervisor_down"}));
}

}  // namespace
}  // namespace muster::supervisors::test
