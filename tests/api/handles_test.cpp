// Durable actors as ordinary CAF code sees them.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <caf/actor_system_config.hpp>
#include <caf/scoped_actor.hpp>
#include <caf/send.hpp>
#include <future>
#include <muster/actor.hpp>
#include <muster/actor_handle.hpp>

#include "tests/actors/pool/waiting.hpp"

namespace muster::tests::handles {

struct Note {
  int number = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Note, number)
struct Text {
  std::string text;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Text, text)
struct Explode {};

}  // namespace muster::tests::handles

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(muster::tests::handles::Note)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(muster::tests::handles::Text)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(muster::tests::handles::Explode)

namespace muster::tests::handles {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

/// Its state is how many notes have come in order, from 1.
struct Counter : DurableActor<int, Note, Text, Explode> {
  int on(const Note& note) {
    return state() = note.number == state() + 1 ? note.number : -1'000'000;
  }
  void on(const Text& /*text*/) {}
  int on(const Explode& /*order*/) { throw Fatal{"the fuse was lit"}; }
};

class Handles : public testing::Test {
 protected:
  Handles() { EXPECT_NE(::mkdtemp(folder_.data()), nullptr); }
  ~Handles() override { std::filesystem::remove_all(folder_); }

  caf::actor ada_on(const Node& node) {
    return node.actor<Counter>("counters", "ada").handle(system_);
  }

  int ask(const caf::actor& actor, Note note) {
    int reply = 0;
    self_->request(actor, 100s, note)
        .receive([&](int number) { reply = number; },
                 [](const caf::error& error) { ADD_FAILURE() << to_string(error); });
    return reply;
  }

  template <class Message>
  caf::error error_of(const caf::actor& actor, Message message) {
    caf::error error;
    self_->request(actor, 100s, std::move(message))
        .receive([] {}, [&](const caf::error& why) { error = why; });
    return error;
  }

  caf::error next_error() {
    caf::error error;
    self_->receive([&](const caf::error& why) { error = why; }, caf::after(100s) >> [] {});
    return error;
  }

  std::string folder_ = testing::TempDir() + "muster-handles-XXXXXX";
  caf::actor_system_config config_;
  caf::actor_system system_{config_};
  caf::scoped_actor self_{system_};
};

TEST_F(Handles, SendsAndRequestsArriveInOrderThroughAnyHandles) {
  TestNode node;
  node.host<Counter>("counters");
  for (int number = 1; number <= 2'500; ++number) self_->send(ada_on(node), Note{number});
  EXPECT_EQ(ask(ada_on(node), Note{2'501}), 2'501);
  EXPECT_FALSE(error_of(ada_on(node), Text{"no reply"}));
}

TEST_F(Handles, ATestNodeDrainsWhatWasSent) {
  TestNode node;
  node.host<Counter>("counters");
  for (int number = 1; number <= 100; ++number) caf::anon_send(ada_on(node), Note{number});
  node.drain();
  EXPECT_EQ(node.actor<Counter>("counters", "ada").state(), 100);
}

TEST_F(Handles, AHostThatIsStoppedCanBeStartedAgain) {
  TestNode node;
  node.host<Counter>("counters");
  EXPECT_EQ(ask(ada_on(node), Note{1}), 1);
  EXPECT_TRUE(node.stop_pool("counters"));
  self_->send(ada_on(node), Note{2});
  node.drain();
  EXPECT_EQ(node.counts("counters").ready, 1U);
  node.host<Counter>("counters");
  EXPECT_EQ(ask(ada_on(node), Note{3}), 3);
}

TEST_F(Handles, AnErrorHasItsCodeAndItsText) {
  TestNode node;
  node.host<Counter>("counters");
  const caf::actor ada = ada_on(node);
  const caf::error dead = error_of(ada, Explode{});
  EXPECT_TRUE(dead == ErrorCode::job_failed);
  EXPECT_THAT(system_.render(dead), HasSubstr("the fuse was lit"));
  EXPECT_TRUE(error_of(ada, 3.5) == ErrorCode::invalid);
  EXPECT_TRUE(error_of(ada, Text{"\xff"}) == ErrorCode::invalid);
  EXPECT_TRUE(error_of(ada, Text{std::string(17 << 20, 'x')}) == ErrorCode::too_big);

  node.pause("counters", Pause::in);
  self_->send(ada, Note{1});
  EXPECT_TRUE(next_error() == ErrorCode::paused);
  node.resume("counters");
  EXPECT_EQ(ask(ada, Note{1}), 1);
}

TEST_F(Handles, ARequesterThatNobodyRefersToGetsItsReply) {
  TestNode node;
  std::promise<int> reply;
  const auto requester = [&](caf::event_based_actor* self, const caf::actor& ada) {
    self->request(ada, caf::infinite, Note{1}).then([&](int number) { reply.set_value(number); });
  };
  Node::system().spawn(requester, node.actor<Counter>("counters", "ada").handle(Node::system()));
  eventually([&] { return node.counts("counters").ready == 1; });
  node.host<Counter>("counters");
  EXPECT_EQ(reply.get_future().get(), 1);
}

TEST_F(Handles, AShutdownStoresWhatAServiceSendsAsItStops) {
  auto node = Node::open(folder_);
  const caf::actor ada = node.actor<Counter>("counters", "ada").handle(Node::system());
  node.supervise(supervisors::worker("feed", [ada](const supervisors::ChildContext& context) {
    const auto feed = [](caf::event_based_actor* self, const caf::actor& to) {
      self->set_exit_handler([self, to](const caf::exit_msg& exit) {
        for (int number = 1; number <= 3'000; ++number) self->send(to, Note{number});
        self->quit(exit.reason);
      });
      return caf::behavior{[](int) {}};
    };
    return context.system.spawn(feed, ada);
  }));
  node.shutdown();
  EXPECT_EQ(Node::open(folder_).counts("counters").ready, 3'000U);
}

TEST_F(Handles, OneThatOutlivesItsNodeAnswersWithErrors) {
  std::optional<TestNode> node{std::in_place};
  const caf::actor ada = ada_on(*node);
  auto unanswered = self_->request(ada, 100s, Note{1});
  node.reset();
  caf::error error;
  unanswered.receive([](int) {}, [&](const caf::error& why) { error = why; });
  EXPECT_TRUE(error == ErrorCode::unknown_outcome);
  EXPECT_TRUE(error_of(ada, Note{2}) == ErrorCode::unavailable);
}

TEST_F(Handles, TheirSystemMayEndBeforeTheNodeWithRequestsOpen) {
  TestNode node;
  {
    caf::actor_system_config config;
    caf::actor_system system{config};
    const caf::actor ada = node.actor<Counter>("counters", "ada").handle(system);
    const auto sender = [](caf::event_based_actor* self, const caf::actor& to) {
      self->request(to, 1ms, Note{1}).then([](int) {}, [](const caf::error&) {});
      self->send(to, Note{2});
    };
    system.spawn<caf::detached>(sender, ada);
  }
  node.host<Counter>("counters");
  eventually([&] { return node.actor<Counter>("counters", "ada").state() == 2; });
}

TEST_F(Handles, AnExitMessageEndsOnlyTheHandle) {
  TestNode node;
  node.host<Counter>("counters");
  const caf::actor ada = ada_on(node);
  self_->monitor(ada);
  self_->send(ada, Note{1});
  self_->send_exit(ada, caf::exit_reason::user_shutdown);
  self_->receive([&](const caf::down_msg& down) { EXPECT_TRUE(down.source == ada); });
  EXPECT_TRUE(error_of(ada, Note{2}) == ErrorCode::unavailable);
  EXPECT_EQ(ask(ada_on(node), Note{2}), 2);
}

TEST_F(Handles, AWorkerNodesSendsOutlastItsClustersAbsenceOnceAndInOrder) {
  auto member = Node::open(folder_, {.cluster = ClusterOptions{.port = 0}});
  const std::string address = member.cluster_address().value_or("");
  const auto port = static_cast<std::uint16_t>(std::stoi(address.substr(address.find(':') + 1)));
  auto worker = Node::connect({address});
  const caf::actor ada = ada_on(worker);
  int sent = 0;
  const auto send = [&](int count) {
    while (count-- > 0) self_->send(ada, Note{++sent});
  };
  send(1);
  eventually([&] { return member.counts("counters").ready == 1; });

  send(2'000);
  member.shutdown();
  // Until the worker's router has given up on what it had, and on what came after.
  for (int round = 0; round < 2; ++round) {
    send(100);
    auto probe = worker.actor<Counter>("counters", "probe").ask_async(Note{1});
    EXPECT_THROW(probe.get(), Error);
  }
  member = Node::open(folder_, {.cluster = ClusterOptions{.port = port}});
  member.host<Counter>("counters");
  EXPECT_EQ(ask(ada, Note{sent + 1}), sent + 1);
}

TEST_F(Handles, PastTheBoundOnWhatIsUnderWayAMessageIsRefused) {
  auto member = Node::open(folder_, {.cluster = ClusterOptions{.port = 0}});
  auto worker = Node::connect({member.cluster_address().value_or("")});
  member.shutdown();
  const caf::actor ada = ada_on(worker);
  const Text large{std::string(15 << 20, 'x')};
  for (int count = 0; count < 18; ++count) self_->send(ada, large);
  EXPECT_TRUE(next_error() == ErrorCode::queue_full);
  worker.shutdown();
  for (int count = 0; count < 17; ++count) {
    const caf::error error = next_error();
    EXPECT_TRUE(error == ErrorCode::unavailable || error == ErrorCode::unknown_outcome);
  }
}

}  // namespace
}  // namespace muster::tests::handles
