#include "actors/router/desk.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>

namespace muster::actors {
namespace {

TEST(Desk, AnswersEveryCallAfterOneHasThrown) {
  using namespace runtime;
  using testing::ElementsAre;
  Desk desk{1, 1, 1};
  std::map<std::string, std::vector<ErrorCode>> answers;
  const auto submit = [&](const std::string& name, std::vector<Operation> operations) {
    desk.submit(Call{std::move(operations), [&answers, name](const std::vector<Reply>& replies) {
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

  EXPECT_THROW(desk.start_calls(), std::out_of_range);
  desk.recover();
  EXPECT_THAT(answers["before"], ElementsAre(ErrorCode::unknown, ErrorCode::unavailable));
  EXPECT_THAT(answers["throwing"], ElementsAre(ErrorCode::unknown, ErrorCode::unavailable));
  desk.start_calls();
  EXPECT_THAT(answers["after"], ElementsAre(ErrorCode::invalid)) << "it has no token";
}

}  // namespace
}  // namespace muster::actors
