// What a restart of a node's actors cures, and when the node gives up.

#include <gmock/gmock.h>

#include <atomic>
#include <caf/actor_system.hpp>
#include <caf/scoped_actor.hpp>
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

/// CAF answers this question itself, after the messages that came before it.
void await_mailbox(caf::actor_system& system, const caf::actor& actor) {
  const caf::scoped_actor self{system};
  self->request(actor, caf::infinite, caf::sys_atom::value, caf::get_atom::value, "info")
      .receive(
          [](caf::ok_atom, const std::string&, const caf::strong_actor_ptr&, const std::string&) {},
          [](const caf::error& error) { FAIL() << to_string(error); });
}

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
  await_mailbox(*system, context->transport.find(Transport::router));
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
  EXPECT_GE(crashes.get_future().get(), 5);
  EXPECT_THAT(node.failure().value_or(""), testing::HasSubstr("crashes again and again at entry"));
}

}  // namespace muster::actors::restarts_test
