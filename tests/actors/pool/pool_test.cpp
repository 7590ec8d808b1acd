// Pools under a real supervisor, with a broker that the test plays by hand.

#include "actors/pool/pool.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <deque>
#include <map>
#include <mutex>

#include "actors/pool/host.hpp"
#include "actors/system.hpp"
#include "muster/supervisors/root.hpp"
#include "tests/actors/pool/waiting.hpp"

namespace muster::actors {
namespace {

using namespace std::chrono_literals;
using namespace runtime;
using testing::HasSubstr;
using tests::eventually;
using tests::Gate;

/// Keeps fetches until the test grants them, and accepts every command.
class ScriptedBroker : public Broker {
 public:
  void submit(std::vector<Call> calls) override {
    for (Call& call : calls) {
      std::unique_lock lock{mutex_};
      const auto* command = std::get_if<Command>(&call.operations.at(0));
      if (command == nullptr) {
        fetches_.emplace(call.id, std::move(call));
        continue;
      }
      const auto* heartbeat = std::get_if<Heartbeat>(command);
      if (heartbeat == nullptr) outcomes_.push_back(*command);
      lock.unlock();
      call.done({heartbeat != nullptr ? Reply{Renewed{1min}} : Reply{Done{}}});
    }
  }

  void stop_waiting(CallId call) override {
    ++stops;
    if (!serving_.exchange(false)) answer(call, Leased{});
  }

  /// The next fetch to be stopped turns out to be under way already.
  void start_serving() { serving_ = true; }

  void await_fetch() {
    eventually([&] {
      const std::lock_guard lock{mutex_};
      return !fetches_.empty();
    });
  }

  /// Answers the oldest fetch.
  void grant(const std::string& body = {}, const Resources& needs = {}) {
    const Grant grant{
        .fence = Fence{1}, .body = body, .lease = 1min, .scheduling = Scheduling{.needs = needs}};
    // A pool may give up a fetch at any moment.
    eventually([&] {
      std::unique_lock lock{mutex_};
      if (fetches_.empty()) return false;
      const auto oldest = fetches_.extract(fetches_.begin());
      lock.unlock();
      oldest.mapped().done({Leased{{grant}}});
      return true;
    });
  }

  void await_offers(const Resources& free) {
    eventually([&] {
      const std::lock_guard lock{mutex_};
      return fetches_.size() == 1 &&
             std::get<Fetch>(fetches_.begin()->second.operations[0]).lease.offers->free == free;
    });
  }

  template <class Kind>
  Kind next_outcome() {
    eventually([&] {
      const std::lock_guard lock{mutex_};
      return !outcomes_.empty();
    });
    const std::lock_guard lock{mutex_};
    const Command command = outcomes_.front();
    outcomes_.pop_front();
    return std::get<Kind>(command);
  }

  std::atomic<int> stops = 0;

 private:
  void answer(CallId call, const Reply& reply) {
    std::unique_lock lock{mutex_};
    const auto fetch = fetches_.extract(call);
    lock.unlock();
    if (fetch) fetch.mapped().done({reply});
  }

  std::mutex mutex_;
  std::map<CallId, Call> fetches_;
  std::deque<Command> outcomes_;
  std::atomic<bool> serving_ = false;
};

struct FunctionWorker : Worker {
  explicit FunctionWorker(std::function<Outcome(Attempt&)> body) : function(std::move(body)) {}
  Outcome run(Attempt& attempt) override { return function(attempt); }
  std::function<Outcome(Attempt&)> function;
};

class Pools : public testing::Test {
 protected:
  Pool make_pool(PoolOptions options, const std::function<Outcome(Attempt&)>& function) {
    options.name = "mail";
    options.queues = {"mail"};
    options.lease = 1min;
    return {options, [function] { return std::make_unique<FunctionWorker>(function); }, broker_};
  }

  void start(const PoolOptions& options, const std::function<Outcome(Attempt&)>& function) {
    auto root = supervisors::Root::start(
        *system_, supervisors::one_for_one({make_pool(options, function).spec()}));
    root_ = std::make_unique<supervisors::Root>(std::move(*root));
  }

  void kill(const std::string& actor) {
    eventually([&] { return root_->registry()->kill("mail/slot-0/" + actor); });
  }

  supervisors::TreeEntry entry(const std::string& path) {
    return root_->registry()->branch(path).value_or(supervisors::TreeEntry{});
  }

  std::shared_ptr<ScriptedBroker> broker_ = std::make_shared<ScriptedBroker>();
  std::shared_ptr<caf::actor_system> system_ = make_actor_system();
  std::unique_ptr<supervisors::Root> root_;
};

TEST_F(Pools, PoisonJobsSpendNoRestartBudget) {
  start({}, [](Attempt& attempt) -> Outcome {
    if (attempt.grant().body == "poison") throw std::runtime_error{"boom"};
    return Finished{"fine"};
  });
  for (int job = 0; job < 200; ++job) {
    broker_->grant("poison");
    const auto fail = broker_->next_outcome<Fail>();
    ASSERT_TRUE(fail.crashed);
    ASSERT_EQ(fail.error, "boom");
  }
  broker_->grant();
  EXPECT_EQ(broker_->next_outcome<Finish>().result, "fine");
  EXPECT_EQ(entry("mail/slot-0/worker").restarts, 200U);
  EXPECT_EQ(entry("mail/slot-0").restarts, 0U);
}

TEST_F(Pools, AKilledLeaseStopsItsFetchAndHandsBackALateGrant) {
  start({}, [](Attempt&) { return Finished{}; });
  broker_->await_fetch();
  broker_->start_serving();
  kill("lease");
  eventually([&] { return broker_->stops == 1; });
  broker_->grant();
  EXPECT_TRUE(broker_->next_outcome<Release>().undelivered);
  broker_->grant();
  broker_->next_outcome<Finish>();
}

TEST_F(Pools, AKilledLeaseStopsItsJobAndHandsItBack) {
  const Gate started;
  const Gate stopped;
  start({}, [=](Attempt& attempt) {
    started.open();
    tests::await_stop(attempt.stop_token());
    stopped.open();
    return Finished{};
  });
  broker_->grant();
  started.pass();
  kill("lease");
  EXPECT_FALSE(broker_->next_outcome<Release>().undelivered);
  stopped.pass();
}

TEST_F(Pools, AStopCallbackThatBlocksHoldsUpNoActor) {
  const Gate started;
  const Gate end;
  start({}, [=](Attempt& attempt) {
    const std::stop_callback blocks{attempt.stop_token(), [=] { end.pass(); }};
    started.open();
    if (attempt.grant().body == "slow") end.pass();
    return Finished{};
  });
  broker_->grant("slow");
  started.pass();
  kill("worker");
  EXPECT_TRUE(broker_->next_outcome<Fail>().crashed);
  broker_->grant();
  broker_->next_outcome<Finish>();
  end.open();
}

TEST_F(Pools, StuckHandlersAreAbandonedUpToABound) {
  const Gate unstuck;
  start({.stall_timeout = 200ms, .abandon_after = 20ms, .max_abandoned = 1}, [=](Attempt&) {
    unstuck.pass();
    return Finished{};
  });
  for (int job = 0; job < 2; ++job) {
    broker_->grant();
    EXPECT_THAT(broker_->next_outcome<Fail>().error, HasSubstr("stalled"));
  }
  eventually([&] { return entry("mail/slot-0/worker").last_exit.starts_with("2 abandoned"); });
  unstuck.open();
  broker_->await_fetch();
}

TEST_F(Pools, AnAbandonedHandlerKeepsItsShareOfTheOffers) {
  const Gate unstuck;
  start({.offers = {{"ram", 8}}, .stall_timeout = 200ms, .abandon_after = 20ms}, [=](Attempt&) {
    unstuck.pass();
    return Finished{};
  });
  broker_->grant("stuck", {{"ram", 5}});
  broker_->next_outcome<Fail>();
  broker_->await_offers({{"ram", 3}});
  unstuck.open();
  broker_->await_offers({{"ram", 8}});
}

TEST_F(Pools, SlotsComeAndGoWithTheBacklogAlsoUnderANewScaler) {
  const Gate end;
  start({.concurrency = 1, .scale_to = 4, .pace = {.shrink = 20ms}}, [=](Attempt&) {
    end.pass();
    return Finished{};
  });
  const auto slots = [&] { return entry("mail").children.size() - 1; };
  EXPECT_EQ(slots(), 1U);
  for (int job = 0; job < 4; ++job) broker_->grant();
  EXPECT_EQ(slots(), 4U);

  eventually([&] { return root_->registry()->kill("mail/scaler"); });
  eventually([&] { return entry("mail/scaler").restarts == 1; });
  end.open();
  for (int job = 0; job < 4; ++job) broker_->next_outcome<Finish>();
  eventually([&] { return slots() == 1; });
}

TEST_F(Pools, AHostHandsBackItsJobsAndEndsDespiteAStuckHandler) {
  const auto running = std::make_shared<std::atomic<int>>(0);
  const Gate unstuck;
  const auto handler = [=](Attempt& attempt) {
    ++*running;
    attempt.grant().body == "stuck" ? unstuck.pass() : tests::await_stop(attempt.stop_token());
    return Finished{};
  };
  const PoolOptions options{.concurrency = 2, .grace = 50ms, .abandon_after = 50ms};
  {
    PoolHost host{{make_pool(options, handler)}};
    broker_->grant();
    broker_->grant("stuck");
    eventually([&] { return *running == 2; });
  }
  EXPECT_FALSE(broker_->next_outcome<Release>().undelivered);
  EXPECT_FALSE(broker_->next_outcome<Release>().undelivered);
  unstuck.open();
}

TEST_F(Pools, AHostSaysWhyAWorkerCannotBeMade) {
  const Pool pool{{.name = "mail", .queues = {"mail"}},
                  []() -> std::unique_ptr<Worker> { throw std::runtime_error{"no such program"}; },
                  broker_};
  EXPECT_THAT([&] { PoolHost{{pool}}; },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("no such program")));
}

}  // namespace
}  // namespace muster::actors
