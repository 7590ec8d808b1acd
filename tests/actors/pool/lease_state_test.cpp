#include "actors/pool/lease_state.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runtime/model/limits.hpp"

namespace muster::actors {
namespace {

using namespace std::chrono_literals;
using namespace runtime;
using testing::HasSubstr;
using Actions = LeaseState::Actions;

struct VirtualClock : Clock {
  [[nodiscard]] Instant now() const override { return time; }
  Instant time{1h};
};

const Error unavailable{ErrorCode::unavailable, "no leader"};
const Error stale{ErrorCode::stale, "not the holder"};

/// The command of that kind in the first request. Throws if there is none.
template <class Kind>
Kind first(const Actions& actions) {
  return std::get<Kind>(std::get<Command>(actions.submit.at(0).operation));
}

class Leases : public testing::Test {
 protected:
  Leases() { open({}); }

  /// Unless a test asks for a quicker pace, it sees only the heartbeats that the lease needs.
  void open(PoolOptions options, Millis heartbeat = 1h) {
    options.pace.heartbeat = heartbeat;
    options.queues = {"mail", "post"};
    options.lease = 9s;
    options_ = options;
    coordinator_ = std::make_shared<Coordinator>(options);
    state_ = add_slot(0, [] {});
  }

  std::unique_ptr<LeaseState> add_slot(std::uint32_t number, std::function<void()> wake) {
    auto slot =
        std::make_unique<LeaseState>(options_, clock_, coordinator_, number, std::move(wake));
    slot->worker_ready();
    return slot;
  }

  Actions after(Millis time) {
    clock_->time += time;
    return state_->decide();
  }

  Actions answer(const Actions& asked, Reply reply, std::size_t index = 0) {
    state_->answered(asked.submit.at(index).id, std::move(reply));
    return state_->decide();
  }

  static Leased grant(Millis lease = 9s) {
    return {{Grant{.fence = Fence{7}, .queue = "mail", .attempt = 1, .lease = lease}}};
  }

  /// Fetches a job, which a handler begins.
  Actions start(Millis lease = 9s) {
    Actions actions = answer(after(0s), grant(lease));
    attempt_ = actions.start;
    EXPECT_TRUE(attempt_->begin({}));
    return actions;
  }

  Actions handler_returns(Outcome outcome) {
    state_->returned(*attempt_, std::move(outcome), attempt_->stop_reason());
    return state_->decide();
  }

  std::shared_ptr<VirtualClock> clock_ = std::make_shared<VirtualClock>();
  PoolOptions options_;
  std::shared_ptr<Coordinator> coordinator_;
  std::unique_ptr<LeaseState> state_;
  std::shared_ptr<Attempt> attempt_;
};

TEST_F(Leases, AnOutcomeGoesWithTheNextFetchWhichStartsAtTheNextQueue) {
  start();
  const Actions actions = handler_returns(Finished{.result = "sent"});
  EXPECT_EQ(first<Finish>(actions).result, "sent");
  EXPECT_EQ(first<Finish>(actions).job.fence, Fence{7});
  const Lease& next = std::get<Fetch>(actions.submit.at(1).operation).lease;
  EXPECT_TRUE(next.fenced);
  EXPECT_THAT(next.queues, testing::ElementsAre("post", "mail"));
}

TEST_F(Leases, RenewEveryThirdOfTheLeaseForAsLongAsTheJobRuns) {
  EXPECT_EQ(start().wake_at, clock_->time + 3s);
  for (int beat = 0; beat < 15; ++beat) {
    EXPECT_TRUE(after(2'999ms).submit.empty());
    const Actions actions = after(1ms);
    EXPECT_EQ(first<Heartbeat>(actions).duration, 9s);
    answer(actions, Renewed{9s});
  }
  EXPECT_FALSE(attempt_->stop_token().stop_requested());
}

TEST_F(Leases, AGrantAfterALongWaitIsRenewedAtOnce) {
  const Actions fetch = after(0s);
  after(1h);
  const Actions actions = answer(fetch, grant());
  EXPECT_NO_THROW(first<Heartbeat>(actions));
  EXPECT_FALSE(actions.start->stop_reason());
}

TEST_F(Leases, StopTheHandlerBeforeTheLeaseCouldLapseCountingFromTheSending) {
  start();
  const Actions heartbeat = after(3s);
  after(5s);
  const Actions unanswered = answer(heartbeat, Renewed{9s});
  after(3'099ms);
  EXPECT_FALSE(attempt_->stop_reason());
  after(1ms);
  EXPECT_EQ(attempt_->stop_reason(), StopReason::out_of_touch);
  EXPECT_TRUE(attempt_->stop_token().stop_requested());

  answer(unanswered, unavailable);
  EXPECT_FALSE(first<Release>(handler_returns(Finished{})).undelivered);
}

TEST_F(Leases, ARefusedHeartbeatIsSentAgainSoon) {
  start();
  EXPECT_TRUE(answer(after(3s), unavailable).submit.empty());
  EXPECT_NO_THROW(first<Heartbeat>(after(50ms)));
}

TEST_F(Leases, AStaleJobIsStoppedAndNothingMoreIsSaidOfIt) {
  start();
  answer(after(3s), stale);
  EXPECT_EQ(attempt_->stop_reason(), StopReason::stale);
  EXPECT_TRUE(after(1min).submit.empty());
  const Actions actions = handler_returns(Finished{});
  ASSERT_EQ(actions.submit.size(), 1U);
  EXPECT_TRUE(std::holds_alternative<Fetch>(actions.submit[0].operation));
}

TEST_F(Leases, ACancelIsHeardWithinHalfASecondAndAShorterJobSendsNoHeartbeat) {
  open({}, Pace{}.heartbeat);
  start();
  EXPECT_TRUE(after(499ms).submit.empty());
  answer(after(1ms), Renewed{9s});
  answer(after(500ms), Error{ErrorCode::cancelled, "by request"});
  EXPECT_EQ(attempt_->stop_reason(), StopReason::cancelled);
  const Actions actions = handler_returns(Finished{});
  ASSERT_EQ(actions.submit.size(), 1U);
  EXPECT_TRUE(std::holds_alternative<Fetch>(actions.submit[0].operation));
}

TEST_F(Leases, ASuspendedTaskIsFollowedOnlyByTheNextFetch) {
  start();
  const Actions actions = handler_returns(Suspended{});
  ASSERT_EQ(actions.submit.size(), 1U);
  EXPECT_TRUE(std::holds_alternative<Fetch>(actions.submit[0].operation));
}

TEST_F(Leases, AFailureNamesTheStepsThatLedToIt) {
  start();
  const Actions failed = handler_returns(Failed{.error = "declined", .steps = {"charge"}});
  EXPECT_EQ(*first<Fail>(failed).steps, std::vector<std::string>{"charge"});

  // A cluster in the middle of an upgrade would refuse even an empty list.
  open({});
  start();
  EXPECT_FALSE(first<Fail>(handler_returns(Failed{.error = "declined"})).steps);
}

TEST_F(Leases, AHeartbeatThatCrossesASuspensionStopsOnlyAHandlerThatDoesNotStay) {
  for (const bool stays : {true, false}) {
    open({});
    start();
    const Actions heartbeat = after(3s);
    attempt_->begin_suspending();
    answer(heartbeat, Error{ErrorCode::stale, "it waits"});
    if (stays) {
      EXPECT_TRUE(attempt_->detach());
      after(1min);
    } else {
      attempt_->cancel_suspending();
    }
    EXPECT_EQ(attempt_->stop_token().stop_requested(), !stays);
  }
}

TEST_F(Leases, AJobThatRunsAtMostOnceIsNotAskedToDrain) {
  start();
  attempt_->drain();
  EXPECT_TRUE(attempt_->is_draining());
  answer(after(3s), Renewed{.left = 9s, .at_most_once = true});
  EXPECT_FALSE(attempt_->is_draining());
}

TEST_F(Leases, AnAttemptFailsAtItsMaxRun) {
  start();
  answer(after(3s), Renewed{7s});
  after(6'899ms);
  EXPECT_FALSE(attempt_->stop_reason());
  after(1ms);
  EXPECT_THAT(first<Fail>(handler_returns(Finished{})).error, HasSubstr("max-run"));
}

TEST_F(Leases, ProgressPutsOffAStallAndIsSentPromptlyButNotTooOften) {
  open({.stall_timeout = 2s});
  start();
  after(1'900ms);
  attempt_->progress("1");
  const Actions prompt = after(0s);
  EXPECT_EQ(first<Heartbeat>(prompt).progress, "1");
  attempt_->progress("2");
  attempt_->progress("3");
  EXPECT_TRUE(answer(prompt, Renewed{9s}).submit.empty());
  EXPECT_EQ(first<Heartbeat>(after(250ms)).progress, "3");

  after(1'749ms);
  EXPECT_FALSE(attempt_->stop_reason());
  after(1ms);
  EXPECT_EQ(first<Fail>(handler_returns(Finished{})).error, "stalled: no progress for 2s");
}

TEST_F(Leases, AnOutcomeIsSentUntilItIsAnswered) {
  start();
  Actions actions = handler_returns(Finished{.result = "sent"});
  answer(actions, unavailable, 1);
  for (const ErrorCode code : {ErrorCode::unavailable, ErrorCode::unknown}) {
    EXPECT_TRUE(answer(actions, Error{code}).submit.empty());
    actions = after(2s);
    ASSERT_EQ(actions.submit.size(), 1U) << "no fetch while an outcome is owed";
    EXPECT_EQ(first<Finish>(actions).result, "sent");
  }
  EXPECT_NO_THROW(std::get<Fetch>(answer(actions, Done{}).submit.at(0).operation));
}

TEST_F(Leases, AResultThatCannotBeStoredFailsTheAttempt) {
  start();
  const Actions oversized = handler_returns(Finished{std::string(limits::body_bytes + 1, 'x')});
  EXPECT_THAT(first<Fail>(oversized).error, HasSubstr("the result has 16777217 bytes"));

  open({});
  start();
  const Actions full = answer(handler_returns(Finished{}), Error{ErrorCode::no_space, "disk full"});
  EXPECT_THAT(first<Fail>(full).error, HasSubstr("disk full"));
}

TEST_F(Leases, FetchesThatFailBackOffUpToALimit) {
  Actions fetch = after(0s);
  for (const Millis delay : {50ms, 100ms, 200ms, 400ms, 800ms, 1'600ms, 2'000ms, 2'000ms}) {
    EXPECT_EQ(answer(fetch, unavailable).wake_at, clock_->time + delay);
    fetch = after(delay);
  }
  EXPECT_EQ(answer(answer(fetch, Leased{}), unavailable).wake_at, clock_->time + 50ms);
}

TEST_F(Leases, AWorkersDeathFailsItsAttemptAtOnceAndItsLateOutcomeIsIgnored) {
  start();
  state_->worker_lost("killed");
  const Actions actions = after(0s);
  ASSERT_EQ(actions.submit.size(), 1U) << "no fetch without a worker";
  EXPECT_TRUE(first<Fail>(actions).crashed);
  EXPECT_EQ(first<Fail>(actions).error, "its worker died: killed");
  EXPECT_EQ(attempt_->stop_reason(), StopReason::restarted);
  EXPECT_TRUE(handler_returns(Finished{}).submit.empty());
}

TEST_F(Leases, OnlyAJobThatNoHandlerSawIsUndelivered) {
  const auto unseen = answer(after(0s), grant()).start;
  state_->worker_lost("killed");
  EXPECT_TRUE(first<Release>(after(0s)).undelivered);
  EXPECT_FALSE(unseen->begin({})) << "or else a job that runs at most once could run twice";

  open({});
  start();
  EXPECT_FALSE(first<Release>(state_->last_will()).undelivered);
  EXPECT_TRUE(attempt_->stop_token().stop_requested());
}

TEST_F(Leases, ADrainStopsTheFetchAndHandsBackWhatItStillBrings) {
  const Actions fetch = after(0s);
  state_->worker_leaving();
  EXPECT_EQ(after(0s).stop_waiting, fetch.submit.at(0).id);
  const Actions release = answer(fetch, grant());
  EXPECT_TRUE(first<Release>(release).undelivered);
  EXPECT_FALSE(state_->is_settled());
  EXPECT_TRUE(answer(release, Done{}).submit.empty());
  EXPECT_TRUE(state_->is_settled());
}

TEST_F(Leases, ADrainKeepsRenewing) {
  start();
  state_->worker_leaving();
  EXPECT_NO_THROW(first<Heartbeat>(after(3s)));
  EXPECT_EQ(handler_returns(Finished{}).submit.size(), 1U);
}

/// Two slots of one pool.
class Crews : public Leases {
 protected:
  void open_two(PoolOptions options) {
    open(std::move(options));
    other_ = add_slot(1, [woken = other_woken_] { *woken = true; });
  }

  /// The other slot acts only when it is woken, as its actor does.
  Actions other_wakes() {
    EXPECT_TRUE(std::exchange(*other_woken_, false));
    return other_->decide();
  }

  Actions answer_other(const Actions& asked, Reply reply) {
    other_->answered(asked.submit.at(0).id, std::move(reply));
    return other_->decide();
  }

  static Leased needing(std::uint64_t ram) {
    Leased leased = grant();
    leased.grants[0].scheduling.edit().needs = {{"ram", ram}};
    return leased;
  }

  static Leased lapsed() {
    Leased leased = grant();
    leased.grants[0].tally.lapses = 1;
    return leased;
  }

  static std::string offers_of(const Actions& actions) {
    const Offers& offers = *std::get<Fetch>(actions.submit.at(0).operation).lease.offers;
    return to_string(offers.free) + " of " + to_string(offers.capacity);
  }

  std::shared_ptr<bool> other_woken_ = std::make_shared<bool>(false);
  std::unique_ptr<LeaseState> other_;
};

TEST_F(Crews, OneFetchAtATimeSpendsTheOffersAndIsRenewedWhenMoreComeFree) {
  open_two({.concurrency = 2, .offers = {{"ram", 8}}});
  const Actions fetch = after(0s);
  EXPECT_EQ(offers_of(fetch), "ram=8 of ram=8");
  EXPECT_TRUE(other_->decide().submit.empty());

  const auto running = answer(fetch, needing(5)).start;
  const Actions smaller = other_wakes();
  EXPECT_EQ(offers_of(smaller), "ram=3 of ram=8");
  running->release_share();
  EXPECT_EQ(other_wakes().stop_waiting, smaller.submit.at(0).id);
  EXPECT_EQ(offers_of(answer_other(smaller, Leased{})), "ram=8 of ram=8");
}

TEST_F(Crews, ASlotThatDiesPassesItsTurnOnAndAJobThatNeverBeganItsShare) {
  open_two({.concurrency = 2, .offers = {{"ram", 8}}});
  const Actions fetch = after(0s);
  EXPECT_TRUE(other_->decide().submit.empty());
  const auto unseen = answer(fetch, needing(5)).start;
  EXPECT_TRUE(first<Release>(state_->last_will()).undelivered);
  EXPECT_EQ(offers_of(other_wakes()), "ram=8 of ram=8");
}

TEST_F(Crews, ASlotIsWantedWhileTheOthersAreBusyAndGoesOnlyWithoutAJob) {
  open_two({.concurrency = 1, .scale_to = 2});
  EXPECT_TRUE(other_->decide().submit.empty());
  start();
  EXPECT_EQ(coordinator_->size(), 2U);
  const auto long_job = answer_other(other_wakes(), grant()).start;
  ASSERT_TRUE(long_job->begin({}));
  EXPECT_EQ(coordinator_->size(), 2U);

  answer(handler_returns(Finished{}), Done{});
  coordinator_->review();
  coordinator_->review();
  EXPECT_FALSE(coordinator_->dismiss(1));

  other_->returned(*long_job, Finished{}, std::nullopt);
  const Actions finish = other_->decide();
  answer_other(finish, Done{});
  coordinator_->review();
  coordinator_->review();
  EXPECT_EQ(coordinator_->size(), 1U);
  EXPECT_FALSE(coordinator_->dismiss(1)) << "its fetch could still bring a job";
  EXPECT_EQ(other_wakes().stop_waiting, finish.submit.at(1).id);
  other_->answered(finish.submit.at(1).id, Leased{});
  EXPECT_TRUE(other_->decide().submit.empty());
  EXPECT_TRUE(coordinator_->dismiss(1));
}

TEST_F(Crews, SuspectsOfASharedCrashHaveTheirLastAttemptsApart) {
  open_two({.concurrency = 2, .shares_crashes = true});
  const Actions fetch = after(0s);
  const Actions other_fetch = other_->decide();
  const JobInfo last{.attempt = 2, .attempts = 2};
  EXPECT_FALSE(answer(answer(fetch, lapsed()), last).start);

  const Actions release = answer_other(answer_other(other_fetch, lapsed()), last);
  EXPECT_TRUE(first<Release>(release).undelivered);
  EXPECT_FALSE(after(0s).start) << "a crash would still cost the other job its last attempt";
  EXPECT_TRUE(answer_other(release, Done{}).submit.empty());
  attempt_ = after(0s).start;
  ASSERT_TRUE(attempt_ && attempt_->begin({}));

  handler_returns(Finished{});
  EXPECT_TRUE(
      answer_other(answer_other(other_wakes(), lapsed()), JobInfo{.attempt = 2, .attempts = 3})
          .start);
}

}  // namespace
}  // namespace muster::actors
