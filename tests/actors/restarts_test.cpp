// What a restart of a node's actors cures, and when the node gives up.

#include <gtest/gtest.h>

#include <atomic>
#include <future>

#include "actors/node/node_tree.hpp"
#include "actors/node/opening.hpp"
#include "actors/node/tree_view.hpp"
#include "actors/system.hpp"
#include "muster/supervisors/root.hpp"

namespace muster::actors::restarts_test {

using namespace runtime;

std::future<Reply> submit(Broker& broker, Operation operation) {
  const auto promise = std::make_shared<std::promise<Reply>>();
  broker.submit(Call{{std::move(operation)},
                     [promise](std::vector<Reply> replies) { promise->set_value(replies[0]); }});
  return promise->get_future();
}

Command add_mail() { return Add{{"mail", "body"}}; }

TEST(Restart, CuresARouterThatFollowsALeaderWhichDoesNotExist) {
  const auto system = make_actor_system();
  const auto context = open_context({}, {});
  const KeptChildren gateways{"gateways"};
  const KeptChildren pools{"pools"};
  auto root = supervisors::Root::start(*system, node_tree(*context, nullptr, gateways, pools),
                                       {.name = "guardian", .registry = context->registry});
  ASSERT_TRUE(root);
  Broker& broker = *context->calls;
  EXPECT_TRUE(std::holds_alternative<Totals>(broker.ask(CountAll{})));

  // No real leader's term will ever be later, so this router asks nobody else again.
  context->transport.deliver({{99, context->identity.node, 0, ToRouter{Leading{Term{1} << 50}}}});
  std::future<Reply> lost = submit(broker, add_mail());
  // Calls start in order, and this one is refused at once. So the router has taken the add.
  EXPECT_EQ(std::get<Error>(broker.ask(Command{Finish{}})).code, ErrorCode::invalid);

  EXPECT_TRUE(kill_actor(*context->registry, "router"));
  EXPECT_EQ(std::get<Error>(lost.get()).code, ErrorCode::unknown);
  EXPECT_TRUE(std::holds_alternative<Added>(broker.ask(add_mail())));
  const Reply totals = broker.ask(CountAll{});
  EXPECT_TRUE(std::holds_alternative<Totals>(totals) &&
              std::get<Totals>(totals).counts[Status::ready] == 1);

  root->stop();
  context->calls->close();
  context->transport.disconnect_all();
}

/// Once it is broken it lets a replica start, which reads it once, and then has it crash.
struct BreakingClock : Clock {
  [[nodiscard]] WallTime wall() const override {
    if (broken && ++readings % 2 == 1) throw std::runtime_error{"the clock is broken"};
    return Clock::wall();
  }

  std::atomic<bool> broken = false;
  mutable std::atomic<int> readings = 0;
};

TEST(Restart, IsGivenUpAfterFiveCrashesOfAReplicaAtOneEntry) {
  const auto clock = std::make_shared<BreakingClock>();
  std::promise<int> crashes;
  const Node node{
      {.clock = clock, .on_failure = [&] { crashes.set_value((clock->readings + 1) / 2); }}};
  clock->broken = true;
  submit(*node.broker(), add_mail());
  const int count = crashes.get_future().get();
  EXPECT_GE(count, 5);
  EXPECT_LT(count, 30) << "the supervisors' budget has stopped it";
}

}  // namespace muster::actors::restarts_test
