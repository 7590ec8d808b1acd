// What a durable actor's handlers can do, on a virtual clock.

#include "tests/api/wallets.hpp"

namespace muster::tests {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

struct Archive : Ledger {
  static constexpr std::string_view queue = "archive";
};

namespace other {
struct Deposit {};
struct Renamed {
  static constexpr std::string_view message_name = "ping";
};
}  // namespace other

struct Confused : DurableActor<int, Deposit, other::Deposit> {
  void on(const Deposit& /*deposit*/) {}
  void on(other::Deposit /*deposit*/) {}
};

struct Meddler : Ledger {
  void on_activate() override { state() = 5; }
};

/// A wallet as older code had it, whose state has only the cents.
struct Purse : DurableActor<Deposit, Read> {
  int on(Read /*read*/) { return state().cents; }
};

class Actors : public testing::Test {
 protected:
  void host(std::function<void(Wallet&, const std::string&)> run = {},
            const HostOptions& options = {.concurrency = 2}) {
    script_.run = std::move(run);
    node_.host<Wallet>("wallets", options, &script_);
  }

  Job add_raw(const std::string& body) { return node_.add("wallets", Bytes{body}, {.key = "ada"}); }

  Script script_;
  TestNode node_;
  DurableRef<Wallet> ada_ = wallet(node_, "ada");
  DurableRef<Wallet> bob_ = wallet(node_, "bob");
};

TEST_F(Actors, EachMessageSeesTheStateThatTheLastOneLeft) {
  const std::vector<Job> jobs = ada_.tell_many(std::vector(700, Deposit{10}));
  host();
  for (int i = 0; i < 700; ++i) ASSERT_EQ(jobs[i].wait<int>(), 10 * (i + 1));
  EXPECT_EQ(ada_.state().cents, 7'000);
  EXPECT_EQ(bob_.ask(Deposit{5}), 5);
  EXPECT_EQ(script_.activated, 2);
}

TEST_F(Actors, AnActorThatIsOnlyReadStoresNothing) {
  host();
  EXPECT_EQ(ada_.ask(Read{}), 0);
  EXPECT_FALSE(ada_.exists());
  EXPECT_EQ(ada_.state().cents, 0);
}

TEST_F(Actors, ATellLeavesWithTheFinishAndDedupCountsForOneActor) {
  host();
  EXPECT_FALSE(ada_.tell(Transfer{"bob", 3}, {.dedup = "t"}).existed());
  EXPECT_TRUE(ada_.tell(Transfer{"bob", 3}, {.dedup = "t"}).existed());
  EXPECT_FALSE(bob_.tell(Deposit{1}, {.dedup = "t"}).existed());
  node_.drain();
  EXPECT_EQ(ada_.state().cents, -3);
  EXPECT_EQ(bob_.state().cents, 4);
}

TEST_F(Actors, AKeyMayBeAnyBytesUpTo512) {
  host();
  const std::string key = std::string{"a/\0\xff%\n", 6} + std::string(506, 'k');
  EXPECT_EQ(wallet(node_, key).ask(Deposit{1}), 1);
  EXPECT_THAT(activations(node_), ElementsAre(Field(&TreeEntry::id, key)));
  EXPECT_THAT([&] { return wallet(node_, key + 'k'); }, throws(ErrorCode::too_big, "512"));
  EXPECT_THAT([&] { return wallet(node_, ""); }, throws(ErrorCode::invalid, "empty"));
}

TEST_F(Actors, AMessageIsNamedAfterItsType) {
  EXPECT_EQ(encode_message(Deposit{5}), R"({"Deposit":{"cents":5}})");
  EXPECT_EQ(encode_message(other::Renamed{}), R"({"ping":{}})");
  EXPECT_THAT([&] { node_.host<Confused>("confused"); },
              throws(ErrorCode::invalid, "Confused has two messages named 'Deposit'"));
  host();
  EXPECT_EQ(add_raw(" { \"Deposit\" : {\"cents\": 5} }\n").wait<int>(), 5);
}

TEST_F(Actors, ABodyThatIsNoMessageIsDeadAtOnce) {
  host();
  const auto dies_of = [&](const std::string& body, const std::string& error) {
    EXPECT_THAT([&] { add_raw(body).wait(); }, throws(ErrorCode::job_failed, error)) << body;
  };
  dies_of(R"({"Steal":1})", "no message 'Steal'; Wallet takes Deposit, Transfer, Do, Read");
  dies_of("5", "Wallet takes Deposit");
  dies_of(R"({"Deposit":{"cents":"x"}})", "the message Deposit does not decode");
  dies_of(R"({"Read":{},"Deposit":{"cents":1}})", "does not decode");
  EXPECT_THAT([&] { node_.add("wallets", Bytes{"{\"Read\":{}}"}).wait(); },
              throws(ErrorCode::job_failed, "needs a KEY"));
  EXPECT_EQ(ada_.ask(Deposit{1}), 1);
}

TEST_F(Actors, APoisonMessageDiesWithinSecondsAndLeavesNothingBehind) {
  ada_.tell(Deposit{1});
  auto poison = ada_.ask_async(Do{});
  const Job after = ada_.tell(Deposit{1});
  host([](Wallet& self, auto&) {
    self.state().cents = 1'000;
    self.tell<Wallet>("bob", Deposit{1});
    self.set_timer("t", 1s, Deposit{1});
    throw std::runtime_error{"poison"};
  });
  node_.advance(3s);
  EXPECT_THAT([&] { return poison.get(); }, throws(ErrorCode::job_failed, "poison"));
  EXPECT_EQ(after.wait<int>(), 2);
  node_.advance(1min);
  EXPECT_EQ(ada_.state().cents, 2);
  EXPECT_FALSE(bob_.exists());
}

TEST_F(Actors, AFinishThatIsRefusedFailsItsMessageAndIsForgotten) {
  const auto jobs = ada_.tell_many(std::vector{Do{"a"}, Do{"b"}}, {.attempts = 1});
  const Job after = ada_.tell(Deposit{1});
  host([](Wallet& self, const std::string& prefix) {
    self.state().cents += 10;
    for (int i = 0; i < 600; ++i) self.set_timer(prefix + std::to_string(i), 1h, Read{});
  });
  EXPECT_EQ(after.wait<int>(), 11);
  EXPECT_THAT(jobs[1].info().error, AllOf(HasSubstr("refused"), HasSubstr("timers")));
}

TEST_F(Actors, TimersAreReplacedAndCancelledByName) {
  host([](Wallet& self, const std::string& what) {
    self.set_timer("a", what == "first" ? 1h : 3h, Deposit{1});
    if (what == "first") self.set_timer("b", 2h, Deposit{100});
    if (what != "first") self.cancel_timer("b");
  });
  ada_.ask(Do{"first"});
  ada_.ask(Do{"second"});
  node_.advance(3h - 1s);
  EXPECT_EQ(ada_.state().cents, 0);
  node_.advance(24h);
  EXPECT_EQ(ada_.state().cents, 1);
}

TEST_F(Actors, ForgettingAndRemovingMakeANewActor) {
  host([](Wallet& self, const std::string& what) {
    self.forget();
    if (what == "and deposit") self.state().cents += 2;
  });
  ada_.tell(Deposit{2});
  EXPECT_EQ(ada_.ask(Do{"and deposit"}), 2);
  EXPECT_EQ(ada_.state().cents, 2);
  EXPECT_EQ(ada_.ask(Do{}), 0);
  EXPECT_FALSE(ada_.exists());

  ada_.ask(Deposit{5});
  EXPECT_TRUE(ada_.remove());
  EXPECT_FALSE(ada_.remove());
  EXPECT_EQ(ada_.ask(Deposit{1}), 1);
}

TEST_F(Actors, AHandlerThatWaitsHoldsNoThreadAndIsReplayedFromTheStoredState) {
  std::atomic<int> steps = 0;
  host(
      [&](Wallet& self, auto&) {
        self.state().cents += self.job().step("count", [&] { return ++steps; });
        self.state().cents += self.ask<Wallet>("bob", Deposit{10});
        self.job().sleep("rest", 1h);
        self.state().cents += self.ask<Wallet>("bob", Deposit{10});
      },
      {.concurrency = 1});
  const Job waiting = ada_.tell(Do{});
  const Job behind = ada_.tell(Read{});
  node_.drain();
  EXPECT_EQ(bob_.ask(Read{}), 10);
  EXPECT_EQ(behind.info().status, Status::ready);
  node_.advance(1h);
  EXPECT_EQ(waiting.wait<int>(), 1 + 10 + 20);
  EXPECT_EQ(behind.wait<int>(), 31);
  EXPECT_EQ(bob_.state().cents, 20);
}

TEST_F(Actors, AsksInBranchesGetTheirOwnReplies) {
  host([](Wallet& self, auto&) {
    const auto replies = self.job().all(std::vector{1, 2, 3}, [&](int number) {
      return self.ask<Wallet>(std::to_string(number), Deposit{number});
    });
    self.state().cents = replies[0] * 100 + replies[1] * 10 + replies[2];
  });
  EXPECT_EQ(ada_.ask(Do{}), 123);
}

TEST_F(Actors, ACycleOfAsksThrowsInTheAsker) {
  host([](Wallet& self, const std::string& next) {
    try {
      self.ask<Wallet>(next, Do{"ada"});
    } catch (const Error& error) {
      self.state().notes = error.what();
    }
  });
  ada_.ask(Do{"bob"});
  EXPECT_THAT(bob_.state().notes, HasSubstr("a cycle of asks"));
  ada_.ask(Do{"ada"});
  EXPECT_THAT(ada_.state().notes, HasSubstr("a cycle of asks"));
}

TEST_F(Actors, AFailedAskEndsAChainAtOnceAndARedriveSendsOnlyThatAskAgain) {
  std::atomic<bool> is_mended = false;
  host([&](Wallet& self, auto&) {
    self.ask<Wallet>("bob", Deposit{1});
    if (self.key().size() < 50) self.ask<Wallet>(self.key() + '+', Do{});
    if (self.key().size() == 50 && !is_mended) throw Fatal{"the cause"};
  });
  const Job job = ada_.tell(Do{});
  EXPECT_THAT([&] { job.wait(); }, throws(ErrorCode::job_failed, "is dead: the cause"));
  EXPECT_EQ(job.info().attempt, 1);
  EXPECT_EQ(bob_.state().cents, 48);
  is_mended = true;
  ASSERT_TRUE(job.redrive());
  job.wait();
  EXPECT_EQ(bob_.state().cents, 48 + 47);
}

TEST_F(Actors, AHookThatDoesNotReturnCostsNeitherItsActorNorAThread) {
  const Gate let_go;
  script_.on_passivate = [&] { let_go.pass(); };
  host({}, {.concurrency = 1, .max_active = 0});
  for (int cents = 1; cents <= 3; ++cents) {
    const Job deposit = ada_.tell(Deposit{1});
    eventually([&] {
      node_.advance(10s);
      return script_.passivated == cents;
    });
    EXPECT_EQ(deposit.wait<int>(), cents);
  }
  let_go.open();
  eventually([&] { return script_.alive == 0; });
  EXPECT_EQ(ada_.ask(Read{}), 3);
  node_.shutdown();
}

TEST_F(Actors, AClassFindsItsQueueByDeclarationOrByItsHost) {
  host([](Wallet& self, auto&) {
    self.tell<Archive>("all", Deposit{1});
    self.tell<Ledger>("elsewhere", "all", Deposit{1});
    self.state().cents = self.ask<Ledger>("all", Deposit{5});
  });
  EXPECT_THAT([&] { ada_.ask(Do{}, {}, {.attempts = 1}); },
              throws(ErrorCode::job_failed, "hosts Ledger on 0 queues: name the queue"));
  node_.host<Ledger>("ledgers");
  EXPECT_EQ(ada_.ask(Do{}), 5);
  EXPECT_EQ(node_.counts("archive").ready, 1);
  EXPECT_EQ(node_.counts("elsewhere").ready, 1);
}

TEST_F(Actors, WhatAReplayWouldSkipIsRefusedInsideAStep) {
  host(
      [](Wallet& self, auto&) { self.job().step("s", [&] { self.tell<Wallet>("bob", Read{}); }); });
  EXPECT_THAT([&] { ada_.ask(Do{}, {}, {.attempts = 1}); },
              throws(ErrorCode::job_failed, "cannot tell inside a step"));
}

TEST_F(Actors, AStepMayReadTheStateButNotChangeIt) {
  host([](Wallet& self, const std::string& what) {
    const int cents =
        self.job().step("s", [&] { return self.state().cents += what == "add" ? 1 : 0; });
    self.state().cents = cents + 10;
  });
  EXPECT_EQ(ada_.ask(Do{"read"}), 10);
  EXPECT_THAT([&] { ada_.ask(Do{"add"}); },
              throws(ErrorCode::job_failed, "cannot change its state inside a step"));
  EXPECT_EQ(ada_.ask(Read{}), 10);
}

TEST_F(Actors, AHookCannotChangeTheState) {
  node_.host<Meddler>("meddlers");
  EXPECT_THAT([&] { node_.actor<Meddler>("meddlers", "m").ask(Deposit{1}); },
              throws(ErrorCode::job_failed, "on_activate has changed the state"));
}

TEST_F(Actors, OlderCodeThatOnlyReadsLeavesANewerStateWhole) {
  node_.host<Wallet>("shared", {}, &script_);
  script_.run = [](Wallet& self, const std::string& notes) { self.state().notes = notes; };
  const auto newer = node_.actor<Wallet>("shared", "ada");
  newer.ask(Do{"kept"});
  ASSERT_TRUE(node_.stop_pool("shared"));
  node_.host<Purse>("shared");
  EXPECT_EQ(node_.actor<Purse>("shared", "ada").ask(Read{}), 0);
  EXPECT_EQ(newer.state().notes, "kept");
}

TEST_F(Actors, ADelayedMessageHoldsUpNoOther) {
  host();
  const Job later = ada_.tell(Deposit{10}, {.delay = 1h});
  EXPECT_EQ(ada_.ask(Deposit{1}), 1);
  node_.advance(1h);
  EXPECT_EQ(later.wait<int>(), 11);

  ada_.tell(Deposit{10}, {.delay = 1h});
  EXPECT_EQ(node_.cancel("wallets", {.key = "ada"}), 1);
}

TEST_F(Actors, AJobTellsAnActorAsItSucceeds) {
  host();
  node_.work<int>("payments", {}, [](Context& job, int cents) {
    job.tell<Wallet>("wallets", "ada", Deposit{cents});
  });
  node_.add("payments", 7).wait();
  node_.drain();
  EXPECT_EQ(ada_.state().cents, 7);
}

TEST_F(Actors, NoStepRunsForAMessageThatWasCancelledInTheMiddleOfARun) {
  std::atomic<int> steps = 0;
  const auto jobs = ada_.tell_many(std::vector{Do{"cancel"}, Do{"step"}});
  const Job last = ada_.tell(Read{});
  host([&](Wallet& self, const std::string& what) {
    ++self.state().cents;
    if (what == "cancel") jobs[1].cancel();
    if (what == "step") self.job().step("s", [&] { ++steps; });
  });
  EXPECT_EQ(last.wait<int>(), 1);
  EXPECT_EQ(steps, 0);
}

TEST_F(Actors, ARunsMessagesTakeStepsAndWriteLogsAndRecords) {
  const auto jobs = ada_.tell_many(std::vector(20, Do{}));
  host([](Wallet& self, auto&) {
    self.state().cents += self.job().step("s", [] { return 1; });
    self.job().log("now {}", self.state().cents);
    self.job().follow_up("receipts", self.key());
  });
  std::vector<std::string> lines;
  jobs.back().follow("log", [&](const std::string& line) { lines.push_back(line); });
  EXPECT_THAT(lines, ElementsAre("now 20"));
  EXPECT_EQ(node_.counts("receipts").ready, 20);
}

TEST_F(Actors, AnAskThatTimesOutLeavesItsMessageInTheMailbox) {
  EXPECT_THAT([&] { ada_.ask(Deposit{1}, 1ms); },
              throws(ErrorCode::timed_out, "mailbox; it waits for a worker"));
  auto late = ada_.ask_async(Deposit{1}, 0ms);
  EXPECT_THAT([&] { return late.get(); },
              throws(ErrorCode::timed_out, "mailbox; it waits for key 'ada'"));
  host();
  EXPECT_EQ(ada_.ask_async(Read{}).get(), 2);
  node_.shutdown();
  EXPECT_THAT([&] { return ada_.ask_async(Read{}).get(); },
              throws(ErrorCode::unavailable, "shut down"));
}

TEST_F(Actors, AnIdleActorLeavesMemoryAndComesBackWithItsLargeState) {
  host([](Wallet& self, auto&) { self.state().notes.append(100'000, 'n'); });
  ada_.ask(Do{});
  ada_.ask(Deposit{1});
  EXPECT_EQ(script_.activated, 1);
  eventually([&] {
    node_.advance(5min);
    return activations(node_).empty();
  });
  EXPECT_EQ(script_.passivated, 1);
  EXPECT_EQ(ada_.ask(Deposit{1}), 2);
  EXPECT_EQ(ada_.state().notes.size(), 100'000);
}

TEST_F(Actors, MemoryIsBoundedByCountAndByBytes) {
  host([](Wallet& self, auto&) { self.state().notes.append(4'000, 'n'); },
       {.max_active = 5, .max_active_bytes = 10'000});
  wait_for_all(tell_each(node_, 50, Deposit{1}));
  eventually([&] { return script_.alive == 5; });
  wait_for_all(tell_each(node_, 50, Do{}));
  eventually([&] { return script_.alive == 2; });
  node_.shutdown();
  EXPECT_EQ(script_.passivated, script_.activated);
}

TEST_F(Actors, AnyPartOfAHostMayBeKilledAgainAndAgain) {
  host();
  int cents = 0;
  for (const char* part : {"/activations/ada", "/activations", "/host", ""}) {
    for (int kills = 0; kills < 3; ++kills) {
      ada_.ask(Deposit{1});
      const int activated = script_.activated;
      ASSERT_TRUE(node_.restart(std::string{"pools/wallets"} + part)) << part;
      eventually([&] { return script_.alive == 0; });
      EXPECT_EQ(ada_.ask(Read{}), ++cents);
      EXPECT_GT(script_.activated, activated);
    }
  }
}

TEST_F(Actors, AKillStopsAHandlerAndCostsItsMessageAnAttempt) {
  Gate begun;
  host([&](Wallet& self, auto&) {
    ++self.state().cents;
    begun.open();
    if (self.job().attempt() == 1) await_stop(self.job().stop_token());
  });
  const Job job = ada_.tell(Do{});
  begun.pass();
  ASSERT_TRUE(node_.restart("pools/wallets/activations/ada"));
  node_.advance(1s);
  EXPECT_EQ(job.wait<int>(), 1);
  EXPECT_EQ(job.info().crashes, 1);
}

TEST_F(Actors, ManyKilledActivationsDoNotMakeTheTreeGiveUp) {
  host();
  ada_.ask(Deposit{1});
  wait_for_all(tell_each(node_, 100, Deposit{1}));
  for (int number = 0; number < 100; ++number)
    ASSERT_TRUE(node_.restart("pools/wallets/activations/" + std::to_string(number)));
  eventually([&] { return activations(node_).size() == 1; });
  EXPECT_EQ(wallet(node_, "7").ask(Deposit{1}), 2);
  EXPECT_EQ(script_.alive, 2);
}

TEST_F(Actors, MessagesThatHaveLapsedTwiceRunOneAtATime) {
  const Gate let_go;
  std::atomic<int> lapsing = 0;
  std::atomic<int> suspects = 0;
  host(
      [&](Wallet& self, auto&) {
        if (self.job().attempt() > 2) {
          ++suspects;
          return let_go.pass();
        }
        ++lapsing;
        await_stop(self.job().stop_token());
      },
      {.concurrency = 4, .stop_timeout = 1h});
  node_.configure("wallets", {.max_run = 1min});
  const std::vector<Job> jobs = tell_each(node_, 2, Do{});
  for (const int lapses : {2, 4}) {
    node_.resume("wallets");
    eventually([&] { return lapsing == lapses; });
    node_.pause("wallets");
    node_.advance(2min);
  }
  node_.resume("wallets");
  eventually([&] { return suspects > 0 && node_.counts("wallets").running == 2; });
  EXPECT_EQ(ada_.ask(Deposit{1}), 1);
  EXPECT_EQ(suspects, 1);
  let_go.open();
  wait_for_all(jobs);
}

TEST_F(Actors, BadOptionsAndASecondHostAreRefused) {
  EXPECT_THAT([&] { host({}, {.concurrency = 0}); }, throws(ErrorCode::invalid, "concurrency"));
  EXPECT_THAT([&] { host({}, {.max_idle = -1s}); }, throws(ErrorCode::invalid, "max_idle"));
  host();
  EXPECT_THAT([&] { host(); }, throws(ErrorCode::invalid, "already works"));
  EXPECT_THAT(activations(node_), IsEmpty());
}

}  // namespace
}  // namespace muster::tests
