// Multi-step tasks, on a virtual clock.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <future>
#include <muster/actor.hpp>
#include <numeric>

#include "tests/api/tasks.hpp"

namespace muster::tests {
namespace {

TEST_P(WarmOrCold, ASleepHoldsNoWorkerAndUsesNoAttempt) {
  const Job job = start(
      [&](Context& job) {
        noted_step(job, "before");
        job.sleep("nap", 24h);
        job.sleep("overdue", -1h);
        job.step("after", [&] { note(job.idempotency_key()); });
      },
      {.attempts = 1});
  EXPECT_THAT(ran(), ElementsAre("before"));
  EXPECT_EQ(job.info().status, Status::waiting);
  EXPECT_EQ(job.info().waiting_for, "the end of sleep 'nap'");

  node_.advance(24h - 1ms);
  EXPECT_THAT(ran(), IsEmpty());
  node_.advance(1ms);
  EXPECT_THAT(ran(), ElementsAre(job.id() + "/0/after"));
  EXPECT_EQ(job.info().status, Status::succeeded);
  std::string events;
  for (const JobEvent& line : job.history()) events += line.event + ':' + line.name + ' ';
  EXPECT_THAT(events, testing::MatchesRegex(
                          "added: started: step:before .*sleep:nap .*step:after succeeded: "));
}

INSTANTIATE_TEST_SUITE_P(Tasks, WarmOrCold, testing::Bool(),
                         [](const auto& each) { return each.param ? "Warm" : "Cold"; });

TEST_P(WarmOrCold, ANameThatIsUsedTwiceParksTheTaskAndAScopeTellsThemApart) {
  const Job job = start([&](Context& job) {
    for (const char* customer : {"ada", "bob"}) {
      const Context scope = version_ == 1 ? job : job.scope("to").scope(customer);
      scope.step("mail", [&] { note(scope.idempotency_key().substr(job.id().size())); });
      scope.await("sent");
    }
  });
  job.signal("sent");
  EXPECT_THAT(ran(), ElementsAre("/0/mail"));
  EXPECT_TRUE(job.info().parked);
  EXPECT_THAT(job.info().error, testing::AllOf(HasSubstr("'mail'"), HasSubstr("scope")));

  version_ = 2;
  job.redrive();
  job.signal("sent");
  EXPECT_THAT(ran(), ElementsAre("/0/to/ada/mail", "/0/to/bob/mail"));
}

TEST_P(WarmOrCold, ANameFromAnEarlierTurnOfALoopParksTheTask) {
  const Job job = start([&](Context& job) {
    job.for_each("outer", std::vector{1, 2}, [&](int turn) {
      job.sleep("nap " + std::to_string(turn), 1h);
      job.for_each("inner", std::vector{1}, [&](int) { note("inner"); });
    });
  });
  node_.advance(2h);
  EXPECT_THAT(ran(), ElementsAre("inner"));
  EXPECT_TRUE(job.info().parked);
  EXPECT_THAT(job.info().error, HasSubstr("the name 'inner"));
}

TEST_F(Tasks, AValueThatCannotBeRecordedParksTheTaskAfterOneRun) {
  node_.work<bool>("tasks", [&](Context& job, bool large) {
    job.step("odd", {.attempts = 5}, [&] {
      note("ran");
      return large ? std::string(17 << 20, 'x') : "\xff";
    });
  });
  for (const bool large : {false, true}) {
    const Job job = node_.add("tasks", large);
    EXPECT_THAT(ran(), ElementsAre("ran"));
    EXPECT_TRUE(job.info().parked);
    EXPECT_THAT(job.info().error, HasSubstr(large ? "'odd' cannot be recorded: it has 17825794"
                                                  : "'odd', of type std::string, cannot be"));
  }
}

/// A body that the second version of the code cannot read.
struct Picky {
  static inline std::atomic<bool> refuses = false;
  friend void from_json(const nlohmann::json& json, Picky& /*picky*/) {
    if (refuses) (void)json.at("new field");
  }
};

TEST_F(Tasks, ABodyThatNoLongerDecodesParksATaskThatHasSteps) {
  work_undos();
  node_.work<Picky>("tasks", {.max_warm = 0}, [&](Context& job, Picky) {
    noted_step(job, "charge", {.undo = Undo{"undos", "charge"}});
    job.await("go");
  });
  const Job job = node_.add("tasks", 0);
  EXPECT_THAT(ran(), ElementsAre("charge"));
  Picky::refuses = true;
  job.signal("go");
  EXPECT_THAT(ran(), IsEmpty());
  Picky::refuses = false;
  EXPECT_TRUE(job.info().parked);
  EXPECT_THAT(job.info().error, HasSubstr("the body does not decode"));
  job.redrive();
  job.wait();
}

TEST_P(WarmOrCold, AStepThatHasNoAttemptsLeftCanBeCaughtAndInnerStepsRunOnce) {
  const Job job = start([&](Context& job) {
    try {
      job.step("outer", {.attempts = 3, .backoff_min = 1min, .backoff_max = 1min}, [&] {
        EXPECT_EQ(noted_step(job, "inner"), "inner");
        job.sleep("nap", 1s);
        throw std::runtime_error{"no luck"};
      });
    } catch (const StepFailed& failed) {
      noted_step(job, failed.step() + ": " + failed.error());
    }
    job.sleep("later", 1h);
  });
  node_.advance(2h);
  EXPECT_THAT(ran(), ElementsAre("inner", "outer: no luck"));
  EXPECT_EQ(job.info().status, Status::succeeded);
}

TEST_F(Tasks, AFailedStepThatIsNestedInAnotherExceptionStillEndsTheJob) {
  const Job job = start([&](Context& job) {
    try {
      job.step("outer", {.attempts = 5}, [&] {
        job.step("inner", {.attempts = 2}, [&] {
          note("inner");
          throw RetryAfter{1s, "no luck"};
        });
      });
    } catch (const StepFailed& failed) {
      EXPECT_THROW(std::rethrow_exception(failed.cause()), RetryAfter);
      std::throw_with_nested(std::runtime_error{"while shipping"});
    }
  });
  node_.advance(1s);
  EXPECT_THAT(ran(), ElementsAre("inner", "inner"));
  EXPECT_EQ(job.info().status, Status::dead);
  EXPECT_EQ(job.info().error, "while shipping: step 'inner': no luck");
}

TEST_P(WarmOrCold, ProgressIsNeitherLostToAWaitNorMovedBackByAReplay) {
  const Job job = start([&](Context& job) {
    job.progress("one");
    job.step("a", [&] { job.progress("two"); });
    job.await("first");
    job.await("second");
    job.progress("three");
    job.progress("four");
    job.await("third");
  });
  for (const char* signal : {"first", "second"}) {
    node_.drain();
    EXPECT_EQ(job.info().progress, "two");
    job.signal(signal);
  }
  node_.drain();
  EXPECT_EQ(job.info().progress, "four");
}

TEST_F(Tasks, AStepSinceAVersionIsOnlyForTasksThatBeganWithIt) {
  keep_nothing_warm();
  work_children();
  const Job old = start([&](Context& job) {
    const std::uint32_t began = version_ == 1 ? 0 : job.version(version_);
    job.spawn("child", "children", 1);
    job.await("go");
    const auto value = job.step("new", since(2), [] { return 7; });
    note(std::to_string(began) + ':' + std::to_string(value.value_or(0)));
  });
  node_.drain();
  version_ = 2;
  const Job young = node_.add("tasks", 0);
  node_.drain();
  version_ = 3;
  old.signal("go");
  EXPECT_THAT(ran(), ElementsAre("0:0"));
  young.signal("go");
  EXPECT_THAT(ran(), ElementsAre("2:7"));
}

TEST_P(WarmOrCold, ATaskIsFoundByItsNameAndALargeValueIsReadWhole) {
  const std::string large(100'000, 'x');
  const Job job = start(
      [&, large](Context& job) {
        const auto value = job.step("large", [&] { return std::string{large}; });
        EXPECT_EQ(job.await<std::string>("first", "vote"), large);
        note(std::to_string(job.await<int>("second", "vote")));
        EXPECT_EQ(value, large);
      },
      {.name = "order-17"});
  EXPECT_EQ(node_.add("tasks", 0, {.name = "order-17"}).id(), job.id());
  EXPECT_FALSE(node_.find("tasks", "order-18"));
  const Job found = node_.find("tasks", "order-17").value();
  EXPECT_EQ(found.info().name, "order-17");
  node_.drain();
  EXPECT_EQ(found.step_value<std::string>("large"), large);
  EXPECT_EQ(found.step_value<std::string>("first"), std::nullopt);

  found.signal("vote", large, {.dedup = "ada"});
  found.signal("vote", 1, {.dedup = "ada"});
  EXPECT_THAT(ran(), IsEmpty());
  found.signal("vote", 2, {.dedup = "bob"});
  EXPECT_THAT(ran(), ElementsAre("2"));
}

TEST_F(Tasks, ADayOfPollingIsOneAdvance) {
  std::atomic<int> polls = 0;
  const Job job = start([&](Context& job) {
    for (int turn = 0;; ++turn) {
      const Context scope = job.scope(std::to_string(turn));
      scope.step("poll", [&] { ++polls; });
      scope.sleep("pause", 15min);
    }
  });
  node_.advance(24h);
  EXPECT_EQ(polls, 24 * 4 + 1);
}

TEST_F(Tasks, SwallowingASuspensionChangesNothing) {
  keep_nothing_warm();
  const Job job = start([&](Context& job) {
    try {
      try {
        job.sleep("nap", 1h);
      } catch (const std::exception&) {
        note("taken for an error");
      }
    } catch (...) {
      note("swallowed");
    }
    try {
      noted_step(job, "after");
    } catch (const Interrupted&) {
      return;
    }
  });
  EXPECT_THAT(ran(), ElementsAre("swallowed"));
  EXPECT_EQ(job.info().status, Status::waiting);
  node_.advance(1h);
  EXPECT_THAT(ran(), ElementsAre("after"));
}

TEST_P(WarmOrCold, AStepWithAttemptsUsesItsOwnAndARedriveResumesThere) {
  const Job job = start(
      [&](Context& job) {
        noted_step(job, "first");
        job.step("flaky", {.attempts = 3, .backoff_min = 1min, .backoff_max = 1min}, [&] {
          note(job.idempotency_key());
          if (version_ == 1) throw std::runtime_error{"no luck"};
        });
      },
      {.attempts = 1});
  const std::string key = job.id() + "/0/flaky";
  EXPECT_THAT(ran(), ElementsAre("first", key));
  for (int retry = 0; retry < 2; ++retry) {
    EXPECT_EQ(job.info().status, Status::waiting);
    node_.advance(1min);
    EXPECT_THAT(ran(), ElementsAre(key));
  }
  EXPECT_EQ(job.info().status, Status::dead);
  EXPECT_EQ(job.info().error, "step 'flaky': no luck");

  version_ = 2;
  EXPECT_TRUE(job.redrive());
  EXPECT_THAT(ran(), ElementsAre(key));
  EXPECT_EQ(job.info().status, Status::succeeded);
}

TEST_F(Tasks, OnlyAnErrorThatLeavesTheHandlerCountsAgainstItsStep) {
  const Job job = start(
      [&](Context& job) {
        try {
          job.step("caught", [] { throw std::domain_error{"declined"}; });
        } catch (const std::domain_error&) {
          if (version_ == 1) throw std::runtime_error{"something else"};
        }
        job.step("plain", [] { throw std::runtime_error{"no luck"}; });
      },
      {.attempts = 1});
  EXPECT_THAT([&] { job.wait(); }, throws(ErrorCode::job_failed, "dead: something else"));
  version_ = 2;
  job.redrive();
  EXPECT_THAT([&] { job.wait(); }, throws(ErrorCode::job_failed, "dead: step 'plain': no luck"));
}

TEST_F(Tasks, AStepThatBreaksARuleIsRefusedBeforeItRuns) {
  start([&](Context& job) {
    EXPECT_THAT([&] { noted_step(job, ""); }, throws(ErrorCode::invalid, "empty"));
    EXPECT_THAT([&] { noted_step(job, std::string(513, 'x')); }, throws(ErrorCode::too_big, "512"));
    EXPECT_THAT([&] { noted_step(job, "a", {.attempts = 0}); },
                throws(ErrorCode::invalid, "attempts"));
    EXPECT_THAT([&] { noted_step(job, "a", {.backoff_min = 1s}); },
                throws(ErrorCode::invalid, "no attempts"));
    EXPECT_THAT(
        [&] {
          noted_step(job, "a", {.undo = Undo{"undos", 0, {.unique = "u"}}});
        },
        throws(ErrorCode::invalid, "UNIQUE"));
    EXPECT_THAT([&] { return job.idempotency_key(); }, throws(ErrorCode::invalid, "needs a name"));
    EXPECT_THAT([&] { job.step("a", [&] { job.follow_up("next", 0); }); },
                throws(ErrorCode::invalid, "would be lost"));
  }).wait();
  EXPECT_THAT(ran(), IsEmpty());
}

TEST_F(Tasks, StepsMayRunSideBySide) {
  const Job job = start([&](Context& job) {
    const auto key_of = [&](const char* name) {
      return job.step(name, [&] { return job.idempotency_key(); });
    };
    auto left = std::async(std::launch::async, key_of, "left");
    auto right = std::async(std::launch::async, key_of, "right");
    note(left.get());
    note(right.get());
  });
  EXPECT_THAT(ran(), ElementsAre(job.id() + "/0/left", job.id() + "/0/right"));
}

TEST_P(WarmOrCold, SignalsQueueUpAndMayTimeOut) {
  const Job job = start([&](Context& job) {
    const int first = job.await<int>("first", "vote");
    const auto second = job.await_for<int>("second", 1h, "vote");
    const bool third = job.await_for("third", 1h, "vote");
    note(std::to_string(first) + ' ' + std::to_string(second.value_or(0)) +
         (third ? " yes" : " no"));
  });
  node_.drain();
  EXPECT_EQ(job.info().waiting_for, "signal 'vote'");
  job.signal("vote", 1);
  job.signal("vote", 2);
  EXPECT_THAT(ran(), IsEmpty());
  node_.advance(1h);
  EXPECT_THAT(ran(), ElementsAre("1 2 no"));
  EXPECT_THAT([&] { job.signal("vote"); }, throws(ErrorCode::too_late, "has finished"));
}

TEST_F(Tasks, ALoopResumesFromItsCheckpointAndShowsProgress) {
  const Job job = start([&](Context& job) {
    job.for_each("letters", std::vector<std::string>{"a", "b", "c", "d", "e"},
                 [&](const auto& letter) {
                   if (letter == "d" && version_ == 1) throw Fatal{"no luck"};
                   note(letter);
                 },
                 {.checkpoint_every = 2});
    const int sum = job.loop("sum", 0, [&](int& total) {
      note("turn");
      return (total += 5) < 10;
    });
    job.sleep("nap", 1h);
    note(std::to_string(sum));
  });
  EXPECT_THAT(ran(), ElementsAre("a", "b", "c"));
  EXPECT_THAT(job.info().progress, testing::AnyOf("2 of 5", "3 of 5"));
  version_ = 2;
  job.redrive();
  EXPECT_THAT(ran(), ElementsAre("c", "d", "e", "turn", "turn"));
  EXPECT_EQ(job.info().progress, "5 of 5");
  node_.advance(1h);
  EXPECT_THAT(ran(), ElementsAre("10"));
}

TEST_F(Tasks, UndosRunLastFirstAndARedriveDoesTheirStepsAfresh) {
  work_undos();
  const Job job = start([&](Context& job) {
    noted_step(job, "kept");
    noted_step(job, "a", {.undo = Undo{"undos", job.idempotency_key("a")}});
    job.undo("b", {"undos", "b"});
    throw Fatal{"no luck"};
  });
  EXPECT_THAT(ran(), ElementsAre("kept", "a", "undo b", "undo " + job.id() + "/0/a"));
  EXPECT_TRUE(job.redrive());
  EXPECT_THAT(ran(), ElementsAre("a", "undo b", "undo " + job.id() + "/1/a"));
}

TEST_F(Tasks, ACancelWithinAnActionLosesNoUndoAndRecordsNothing) {
  work_undos();
  const Job job = start([&](Context& job) {
    job.step("charge", {.undo = Undo{"undos", "charge"}}, [&] {
      job.progress("charging");
      await_stop(job.stop_token());
    });
    note("went on");
  });
  eventually([&] { return job.info().progress == "charging"; });
  EXPECT_TRUE(job.cancel());
  EXPECT_FALSE(job.cancel());
  EXPECT_THAT(ran(), ElementsAre("undo charge"));
  node_.shutdown();
  EXPECT_THAT(noted_, IsEmpty());
}

TEST_F(Tasks, AnActionThatReturnsBecauseItWasStoppedIsNotRecorded) {
  const Job job = start(
      [&](Context& job) {
        note(job.step("long", [&]() -> std::string {
          if (job.attempt() > 1) return "whole";
          job.progress("working");
          await_stop(job.stop_token());
          return "cut short";
        }));
      },
      {.backoff_min = 0s, .backoff_max = 0s});
  eventually([&] { return job.info().progress == "working"; });
  node_.restart("pools/tasks/slot-0/worker");
  job.wait();
  EXPECT_THAT(ran(), ElementsAre("whole"));
}

TEST_F(Tasks, ARedriveFromAStepRenewsItsKeyAndItsUndo) {
  work_undos();
  const Job job = start([&](Context& job) {
    noted_step(job, "kept");
    noted_step(job, "a", {.undo = Undo{"undos", job.idempotency_key("a")}});
    if (version_ == 1) job.sleep("a", 1s);  // Parks it.
    job.await("never");
  });
  EXPECT_THAT(ran(), ElementsAre("kept", "a"));
  EXPECT_THAT([&] { job.redrive_from("typo"); }, throws(ErrorCode::invalid, "no step 'typo'"));
  version_ = 2;
  job.redrive_from("a");
  EXPECT_THAT(ran(), ElementsAre("a"));
  job.cancel();
  EXPECT_THAT(ran(), ElementsAre("undo " + job.id() + "/1/a"));
}

TEST_F(Tasks, CodeMayGainAndReorderStepsAndBeRolledBack) {
  keep_nothing_warm();
  const Job job = start([&](Context& job) {
    const bool deployed = version_ == 2;
    for (const char name : std::string{deployed ? "2x1w3v4" : "12w3v4"}) {
      const std::string step(1, name);
      if (name == 'w' || name == 'v') {
        job.await(step, "go");
      } else {
        EXPECT_EQ(noted_step(job, step), step);
      }
    }
  });
  EXPECT_THAT(ran(), ElementsAre("1", "2"));
  version_ = 2;
  job.signal("go");
  EXPECT_THAT(ran(), ElementsAre("x", "3"));
  version_ = 1;
  job.signal("go");
  EXPECT_THAT(ran(), ElementsAre("4"));
  EXPECT_EQ(job.info().status, Status::succeeded);
}

TEST_F(Tasks, ARealConflictParksTheTaskUntilItIsRedriven) {
  keep_nothing_warm();
  work_undos();
  const Job job = start(
      [&](Context& job) {
        if (version_ == 2) job.step("a", [] { return 1; });
        if (version_ == 3) noted_step(job, "go");
        noted_step(job, "a", {.undo = Undo{"undos", "a"}});
        job.await("go");
      },
      {.attempts = 1});
  EXPECT_THAT(ran(), ElementsAre("a"));

  version_ = 2;
  job.signal("go");
  EXPECT_THAT(ran(), IsEmpty());
  EXPECT_TRUE(job.info().parked);
  EXPECT_THAT(job.info().error, HasSubstr("recorded for 'a' does not decode"));
  EXPECT_THAT(job.info().waiting_for, HasSubstr("a redrive"));

  version_ = 3;
  EXPECT_TRUE(job.redrive());
  EXPECT_THAT(ran(), IsEmpty());
  EXPECT_EQ(job.info().error, "'go' is recorded as an await, not as a step");

  version_ = 1;
  EXPECT_EQ(node_.redrive("tasks", {.status = Status::waiting}), 1);
  EXPECT_THAT(ran(), IsEmpty());
  EXPECT_EQ(job.info().status, Status::succeeded);
}

TEST_F(Tasks, ManyChildrenAreJoinedInOrderOverSeveralPages) {
  work_children();
  std::vector<int> numbers(1'100);
  std::iota(numbers.begin(), numbers.end(), 1);
  const Job job = start([numbers](Context& job) {
    job.spawn_many("n", "children", numbers);
    const auto children = job.join_all<int>("all");
    ASSERT_EQ(children.size(), numbers.size());
    for (std::size_t i = 0; i < children.size(); ++i) {
      EXPECT_EQ(children[i].name, "n/" + std::to_string(i));
      EXPECT_EQ(children[i].value(), 2 * numbers[i]);
    }
  });
  job.wait();
  EXPECT_EQ(job.info().children_finished, numbers.size());
  EXPECT_EQ(node_.counts("children"), QueueCounts{.succeeded = numbers.size()});
}

TEST_P(WarmOrCold, JoinAnyGivesEachChildOnceAndChildrenInheritTheTrace) {
  const std::string trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
  work_children();
  const Job job = start(
      [this, trace](Context& job) {
        EXPECT_EQ(job.traceparent(), trace);
        job.spawn("slow", "children", 0);
        job.spawn("quick", "children", 1);
        for (int turn = 0;; ++turn) {
          const auto ended = job.join_any<int>("any " + std::to_string(turn));
          if (ended.empty()) return;
          for (const auto& child : ended)
            noted_step(job, child.name + '=' + std::to_string(child.value()));
        }
      },
      {.traceparent = trace});
  EXPECT_THAT(ran(), ElementsAre("quick=2"));
  const Job slow = only_child(Status::waiting);
  EXPECT_EQ(slow.info().parent, job.id());
  EXPECT_EQ(slow.info().traceparent, trace);
  slow.signal("go");
  EXPECT_THAT(ran(), ElementsAre("slow=0"));
  EXPECT_EQ(job.info().status, Status::succeeded);
}

TEST_F(Tasks, AParentHearsOfAChildThatDiesOrIsCancelledDeletedOrExpired) {
  work_children();
  node_.work<int>("tasks", [](Context& job, int second) {
    job.spawn_many("n", "children", std::vector{1, second, 3}, {.job = {.ttl = 1h}});
    for (const auto& child : job.join_all("all")) child.require_success();
  });
  const auto fails_with = [&](int second, const std::string& text,
                              const std::function<void()>& end) {
    const Job parent = node_.add("tasks", second);
    node_.drain();
    end();
    EXPECT_THAT([&] { parent.wait(); }, throws(ErrorCode::job_failed, "child 'n/1', job D-"));
    EXPECT_THAT(parent.info().error, HasSubstr(text));
  };
  fails_with(-1, "is dead: negative", [] {});
  fails_with(0, "is cancelled: cancelled on request",
             [&] { only_child(Status::waiting).cancel(); });
  fails_with(0, "is cancelled: it was deleted", [&] { only_child(Status::waiting).remove(); });
  fails_with(0, "is expired", [&] { node_.advance(1h); });
}

TEST_F(Tasks, FailingFastStopsARunningSiblingAndLeavesNothingBehind) {
  const Gate running;
  node_.work<std::string>("children", {.concurrency = 2},
                          [this, running](Context& job, const std::string& name) {
                            if (name == "a") {
                              running.pass();
                              throw Fatal{"no luck"};
                            }
                            running.open();
                            await_stop(job.stop_token());
                            note("b was stopped");
                            return "too late";
                          });
  const Job parent = start([](Context& job) {
    for (const char* name : {"a", "b"}) job.spawn(name, "children", name, {.fail_fast = true});
    for (const auto& child : job.join_all("all")) child.require_success();
  });
  EXPECT_THAT([&] { parent.wait(); }, throws(ErrorCode::job_failed, "child 'a'"));
  EXPECT_TRUE(parent.remove());

  eventually([&] {
    node_.advance(1s);  // It hears at its next heartbeat.
    return !ran().empty();
  });
  const JobInfo sibling = only_child(Status::cancelled).info();
  EXPECT_EQ(sibling.error, "its sibling 'a' is dead");
  EXPECT_EQ(sibling.result, "");
  EXPECT_EQ(node_.counts("children"), (QueueCounts{.dead = 1, .cancelled = 1}));
  EXPECT_EQ(node_.counts("tasks"), QueueCounts{});
}

TEST_F(Tasks, CancellingAParentCancelsItsChildren) {
  work_children();
  const Job parent = start([](Context& job) {
    job.spawn_many("n", "children", std::vector{0, 0});
    job.join_all("all");
  });
  node_.drain();
  EXPECT_THAT(parent.info().waiting_for, HasSubstr("2 children"));
  parent.cancel();
  node_.drain();
  EXPECT_EQ(node_.counts("children"), QueueCounts{.cancelled = 2});
}

/// Uses every kind of step. Its first step fails for as long as its job's number is negative.
std::string whole_task(const Context& job, int number) {
  const auto fence = job.step("first", {.attempts = 2, .backoff_min = 0s, .backoff_max = 0s}, [&] {
    if (number < 0) throw std::runtime_error{"no luck"};
    return job.fence();
  });
  job.sleep("nap", 1h);
  job.spawn("child", "children", job.await<int>("number"));
  const int doubled = job.join_all<int>("all").at(0).value();
  job.for_each("loop", std::vector{1, 2}, [](int) {});
  job.log("doubled to {}", doubled);
  job.all([&] { job.sleep("left", 0s); }, step("right", [] {}));
  if (number == 0) job.sleep("first", 1s);
  return (fence < job.fence() ? "replayed " : "run again ") + std::to_string(doubled);
}

const ProcessHandler<int> whole_task_in_child{"whole-task", whole_task};

class WholeTaskActor : public Actor<int> {
 public:
  using Actor::Actor;

 private:
  caf::message_handler start() override {
    return {[](const Delivery& job) { job.finish(whole_task(job, 1)); }};
  }

  void work(Delivery job, int number) override {
    if (number == 2) return send(this, job);
    ++deliveries_;
    job.finish(whole_task(job, number) + " at delivery " + std::to_string(deliveries_));
  }

  int deliveries_ = 0;
};

class IsolatedTasks : public Tasks {
 protected:
  JobInfo run_whole_task(int number) {
    const Job job = node_.add("tasks", number, {.attempts = 1});
    node_.drain();
    node_.advance(1h);
    node_.drain();
    if (number >= 0) job.signal("number", 21);
    node_.drain();
    std::string log;
    job.follow("log", [&](const std::string& line) { log += line; }, {.wait = false});
    EXPECT_EQ(log, number >= 0 ? "doubled to 42" : "");
    return job.info();
  }

  void expect_failing_and_parking() {
    const JobInfo failed = run_whole_task(-1);
    EXPECT_EQ(failed.error, "step 'first': no luck");
    EXPECT_EQ(failed.status, Status::dead);
    EXPECT_TRUE(run_whole_task(0).parked);
  }
};

TEST_F(IsolatedTasks, RunInAChildProcess) {
  work_children();
  node_.work_process("tasks", whole_task_in_child);
  const JobInfo job = run_whole_task(1);
  EXPECT_EQ(job.result, R"("replayed 42")");
  EXPECT_EQ(job.progress, "2 of 2");
  expect_failing_and_parking();
}

TEST_F(IsolatedTasks, RunInAnActorWhichKeepsItsStateWhileTheyWait) {
  work_children();
  node_.work_actor<WholeTaskActor>("tasks");
  EXPECT_THAT(run_whole_task(1).result, testing::MatchesRegex(R"("replayed 42 at delivery [34]")"));
  expect_failing_and_parking();
}

TEST_F(IsolatedTasks, CostNoAttemptIfTheyUnwindAnotherHandlerOfAnActor) {
  work_children();
  node_.work_actor<WholeTaskActor>("tasks");
  EXPECT_EQ(run_whole_task(2).result, R"("replayed 42")");
}

}  // namespace
}  // namespace muster::tests
