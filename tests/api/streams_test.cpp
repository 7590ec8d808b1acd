// A job's streams and its log.

#include "tests/api/tasks.hpp"

namespace muster::tests {
namespace {

std::vector<std::string> log_of(const Job& job) {
  std::vector<std::string> lines;
  job.follow("log", [&](const std::string& line) { lines.push_back(line); }, {.wait = false});
  return lines;
}

TEST_P(WarmOrCold, AReplayWritesNothingTwice) {
  const Job job = start([&](Context& job) {
    job.log("began {}");
    job.step("a", [&] { job.log("in {} {}", "step", 1); });
    job.log("before");
    job.all(std::vector{1, 2}, [&](int n) {
      job.sleep(std::to_string(n), n * 1h);
      job.log("branch {}", n);
    });
    job.sleep("nap", 1h);
    job.log("after");
  });
  node_.advance(3h);
  EXPECT_THAT(log_of(job),
              ElementsAre("began {}", "in step 1", "before", "branch 1", "branch 2", "after"));
}

TEST_F(Tasks, AStreamIsFollowedAsItIsWrittenUntilTheJobEnds) {
  const Gate seen;
  const Job job = start([seen](Context& job) {
    job.write("numbers", 0);
    seen.pass();
    for (int n = 1; n < 25'000; ++n) job.write("numbers", n);
  });
  int next = 0;
  job.follow<int>("numbers", [&](int n) {
    seen.open();
    ASSERT_EQ(n, next++);
  });
  EXPECT_EQ(next, 25'000);

  job.follow<int>("numbers", [&](int n) { return (next = n) < 12; }, {.from = 10});
  EXPECT_EQ(next, 12);
}

TEST_F(Tasks, AStreamThatIsFullFailsTheAttemptAndCostsNoStepItsResult) {
  const Job job = start(
      [&](Context& job) {
        EXPECT_THAT([&] { job.write("out", Bytes{std::string((1 << 20) + 1, 'x')}); },
                    throws(ErrorCode::too_big, "1048576"));
        job.step("flood", [&] {
          for (int n = 0; n < 65; ++n) job.write("out", Bytes{std::string(1 << 20, 'x')});
          return 1;
        });
      },
      {.attempts = 1});
  EXPECT_THAT([&] { job.wait(); },
              throws(ErrorCode::job_failed, "a write to a stream was refused"));
  EXPECT_EQ(job.step_value<int>("flood"), 1);
}

TEST_F(Tasks, TheLogOfAFailedAttemptIsKept) {
  const Job job = start([](Context& job) {
    job.log(std::string(20'000, 'x'));
    throw Fatal{"no luck"};
  });
  node_.drain();
  EXPECT_THAT(log_of(job), ElementsAre(std::string(16 << 10, 'x')));
}

}  // namespace
}  // namespace muster::tests
