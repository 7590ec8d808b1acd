#include "actors/router/call_queue.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>

namespace muster::actors {
namespace {

TEST(CallQueue, AnswersEveryCallAfterOneHasThrown) {
  using namespace runtime;
  using testing::ElementsAre;
  CallQueue calls;
  std::map<std::string, std::vector<ErrorCode>> answers;
  const auto submit = [&](const std::string& name, std::vector<Operation> operations) {
    calls.submit(Call{std::move(operations), [&answers, name](const std::vector<Reply>& replies) {
                        for (const Reply& reply : replies) {
                          EXPECT_NE(std::get<Error>(reply).message, "");
                          answers[name].push_back(std::get<Error>(reply).code);
                        }
                      }});
  };
  const Command add = Add{{"mail", "a"}};
  const Command to_no_shard = Deliver{.to = 9};
  submit("before", {add, Query{CountAll{}}});
  submit("throwing", {to_no_shard, add});
  submit("after", {Command{Finish{}}});

  Router thrower{1, 1, 1};
  EXPECT_THROW(calls.start_calls(thrower), std::out_of_range);
  calls.fail_started();
  EXPECT_THAT(answers["before"], ElementsAre(ErrorCode::unknown, ErrorCode::unavailable));
  EXPECT_THAT(answers["throwing"], ElementsAre(ErrorCode::unknown, ErrorCode::unavailable));
  Router successor{1, 1, 2};
  calls.start_calls(successor);
  EXPECT_THAT(answers["after"], ElementsAre(ErrorCode::invalid)) << "it has no token";
}

}  // namespace
}  // namespace muster::actors
