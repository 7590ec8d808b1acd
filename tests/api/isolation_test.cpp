// Handlers that are actors, and handlers in child processes.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <muster/actor.hpp>

#include "tests/actors/pool/waiting.hpp"
#include "tests/api/errors.hpp"

namespace muster::tests {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

/// Counts its jobs from `first`, and does as each says.
class Counter : public Actor<std::string> {
 public:
  Counter(caf::actor_config& config, int first) : Actor(config), next_(first) {}

 private:
  caf::message_handler start() override {
    return {[this](const Delivery& job) { job.finish(next_++); }};
  }

  void work(Delivery job, std::string order) override {
    if (order == "throw") throw std::runtime_error{"boom"};
    if (order == "fatal") throw Fatal{"hopeless"};
    if (order == "fail") return job.fail("no luck");
    if (order == "drop") return;
    if (order == "hang") {
      job.progress("hung");
      while (true) ::pause();
    }
    if (order == "later") return delayed_send(this, 10ms, job);
    if (order == "quit" || order == "keep") {
      job.progress("kept");
      kept_.push_back(job);
      if (order == "quit") quit();
      return;
    }
    job.follow_up("counted", next_);
    job.finish(next_++);
    if (order == "count and quit") quit();
  }

  int next_;
  std::vector<Delivery> kept_;
};

TEST(Actors, KeepTheirStateAndMayAnswerLater) {
  TestNode node;
  node.work_actor<Counter>("count", {}, 10);
  EXPECT_EQ(node.add("count", "count").wait<int>(), 10);
  EXPECT_EQ(node.add("count", "later").wait<int>(), 11);
  EXPECT_THAT([&] { node.add("count", "fatal").wait(); },
              throws(ErrorCode::job_failed, "hopeless"));
  EXPECT_THAT([&] { node.add("count", 1).wait(); }, throws(ErrorCode::job_failed, "decode"));
  EXPECT_THAT([&] { node.add("count", "fail", {.attempts = 1}).wait(); },
              throws(ErrorCode::job_failed, "no luck"));
  EXPECT_EQ(node.add("count", "count").wait<int>(), 12);
  EXPECT_EQ(node.counts("counted").ready, 2U);
}

TEST(Actors, OneThatDiesFailsItsAttemptAndComesBackFresh) {
  TestNode node;
  node.work_actor<Counter>("count", {}, 0);
  for (const auto& [order, why] : std::map<std::string, std::string>{
           {"throw", "boom"}, {"quit", "the actor died"}, {"drop", "without an answer"}}) {
    EXPECT_EQ(node.add("count", "count").wait<int>(), 0);
    const Job job = node.add("count", order, {.attempts = 1});
    node.drain();
    EXPECT_THAT(job.info().error, HasSubstr(why));
    EXPECT_EQ(job.info().crashes, 1U);
  }
}

TEST(Actors, OneThatEndsBetweenJobsCostsNoAttempt) {
  TestNode node;
  node.work_actor<Counter>("count", {}, 0);
  for (const Job& job :
       node.add_many("count", std::vector<std::string>(20, "count and quit"), {.attempts = 1})) {
    EXPECT_EQ(job.wait<int>(), 0);
  }
}

// The one that hangs does so for good, so this also shows that it cannot keep a program from
// ending.
TEST(Actors, OneThatNeverAnswersIsReplacedWhenItStalls) {
  TestNode node;
  node.work_actor<Counter>("count", {.stall_timeout = 1min, .stop_timeout = 200ms}, 0);
  for (const char* order : {"keep", "hang"}) {
    const Job job = node.add("count", order, {.attempts = 1});
    eventually([&] { return !job.info().progress.empty(); });
    node.advance(1min);
    EXPECT_THAT([&] { job.wait(); }, throws(ErrorCode::job_failed, "stalled"));
    EXPECT_EQ(node.add("count", "count").wait<int>(), 0);
  }
}

[[noreturn]] void segfault() {
  // Without a core file, or a sanitizer's report.
  const rlimit none{};
  ::setrlimit(RLIMIT_CORE, &none);
  std::signal(SIGSEGV, SIG_DFL);
  std::raise(SIGSEGV);
  std::abort();
}

/// Returns the id of its process.
const ProcessHandler<std::string> obey{"obey", [](Context& job, const std::string& order) {
                                         if (order == "segfault") segfault();
                                         if (order == "throw") throw Fatal{"hopeless"};
                                         if (order == "follow")
                                           job.follow_up("next", job.id(), {.delay = 1h});
                                         if (order == "wait" || order == "hang")
                                           job.progress(std::to_string(::getpid()));
                                         if (order == "terminate") std::raise(SIGTERM);
                                         if (order == "wait") await_stop(job.stop_token());
                                         if (order == "hang") Gate{}.pass();
                                         return ::getpid();
                                       }};

pid_t await_process_of(const Job& job) {
  eventually([&] { return !job.info().progress.empty(); });
  return std::stoi(job.info().progress);
}

bool is_gone(pid_t process) { return ::kill(process, 0) != 0; }

TEST(Processes, OneChildServesJobAfterJob) {
  TestNode node;
  node.work_process("child", obey);
  const auto child = node.add("child", "").wait<pid_t>();
  EXPECT_NE(child, ::getpid());
  EXPECT_THAT([&] { node.add("child", "throw").wait(); },
              throws(ErrorCode::job_failed, "hopeless"));
  EXPECT_EQ(node.add("child", std::string(2 << 20, 'x')).wait<pid_t>(), child);
  const Job follow = node.add("child", "follow");
  EXPECT_EQ(follow.wait<pid_t>(), child);
  EXPECT_EQ(decode<std::string>(node.jobs("next", {Status::scheduled}).at(0).body), follow.id());
  node.shutdown();
  EXPECT_TRUE(is_gone(child));
}

TEST(Processes, APoisonJobDiesAloneAmongAHundredGoodOnes) {
  TestNode node;
  node.configure("child", {.attempts = 3, .backoff_min = 0s, .backoff_max = 0s});
  node.add_many("child", std::vector<std::string>(50, ""));
  const Job poison = node.add("child", "segfault");
  node.add_many("child", std::vector<std::string>(50, ""));
  node.work_process("child", {.concurrency = 4}, obey);
  node.drain();

  EXPECT_EQ(node.counts("child"), (QueueCounts{.succeeded = 100, .dead = 1}));
  EXPECT_EQ(poison.info().crashes, 3U);
  EXPECT_THAT(poison.info().error, HasSubstr("SIGSEGV"));
  for (const JobInfo& job : node.jobs("child", {Status::succeeded})) EXPECT_EQ(job.attempt, 1U);
}

TEST(Processes, AStopIsTheTokenAndThenAKill) {
  TestNode node;
  // Only the token can end the first in time, and only the kill the second.
  node.work_process("wait", {.stall_timeout = 1min, .stop_timeout = 1h}, obey);
  node.work_process("hang", {.stall_timeout = 1min, .stop_timeout = 50ms}, obey);
  for (const std::string order : {"wait", "hang"}) {
    const Job job = node.add(order, order, {.attempts = 1});
    const pid_t child = await_process_of(job);
    node.advance(1min);
    EXPECT_THAT([&] { (void)job.wait_for(30s); }, throws(ErrorCode::job_failed, "stalled"));
    EXPECT_TRUE(is_gone(child));
    EXPECT_NE(node.add(order, "").wait<pid_t>(), child);
  }
}

TEST(Processes, WorkCutShortByAStrangersSigtermIsHandedBack) {
  TestNode node;
  node.work_process("child", obey);
  const Job job = node.add("child", "wait");
  ::kill(await_process_of(job), SIGTERM);
  eventually([&] { return job.info().releases == 1; });
}

TEST(Processes, AJobThatDrawsSigtermEachTimeEndsUpDead) {
  TestNode node;
  node.work_process("child", obey);
  const Job job = node.add("child", "terminate", {.attempts = 1});
  EXPECT_THAT([&] { (void)job.wait_for(60s); }, throws(ErrorCode::job_failed, "SIGTERM"));
  EXPECT_EQ(job.info().releases, 3U);
}

TEST(Processes, AChildKilledBetweenJobsCostsNoAttempt) {
  TestNode node;
  node.work_process("child", obey);
  const auto child = node.add("child", "").wait<pid_t>();
  ::kill(child, SIGKILL);
  eventually([&] { return is_gone(child); });
  EXPECT_NE(node.add("child", "", {.attempts = 1}).wait<pid_t>(), child);
}

TEST(Processes, AHandlerThatTheChildCannotFindIsRefused) {
  TestNode node;
  const ProcessHandler<int> local{"local-" + node.add("unique", 0).id(), [](int) {}};
  EXPECT_THAT([&] { node.work_process("child", local); },
              throws(ErrorCode::cannot_start, "must be declared at namespace scope"));
}

}  // namespace
}  // namespace muster::tests

int main(int argc, char** argv) {
  muster::serve_if_child();
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
