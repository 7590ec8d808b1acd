// What a program does with its node's tree: its own actors, stopping a branch, signals and HTTP.

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/socket.h>

#include <caf/send.hpp>
#include <csignal>
#include <future>
#include <muster/actor.hpp>
#include <muster/http.hpp>
#include <mutex>

#include "supervisors/process/descriptor.hpp"
#include "tests/actors/pool/waiting.hpp"
#include "tests/api/errors.hpp"
#include "tests/api/tree_entries.hpp"

namespace muster::tests {
namespace {

using namespace std::chrono_literals;
using supervisors::ChildContext;
using supervisors::State;
using supervisors::worker;
using testing::HasSubstr;

void await_restarts(const Node& node, const std::string& path, std::uint64_t restarts) {
  eventually([&] { return entry_at(node.tree(), path).restarts >= restarts; });
}

void await_running(const Node& node, const std::string& path) {
  eventually([&] { return entry_at(node.tree(), path).state == State::running; });
}

/// Crashes with the text that it is sent.
caf::behavior fragile(caf::event_based_actor* self) {
  return {[self](const std::string& why) { self->quit(supervisors::crash_reason(why)); }};
}

struct Fragile : caf::event_based_actor {
  using event_based_actor::event_based_actor;
  caf::behavior make_behavior() override { return fragile(this); }
};

supervisors::Started start_fragile(const ChildContext& context) {
  return context.system.spawn<Fragile>();
}

supervisors::Started start_doomed(const ChildContext& context) {
  const caf::actor actor = context.system.spawn<Fragile>();
  caf::anon_send(actor, std::string{"doomed"});
  return actor;
}

/// Calls `on_stop` when it is asked to stop.
supervisors::ChildSpec noting_its_stop(const std::string& id, std::function<void()> on_stop) {
  return worker(id, [on_stop = std::move(on_stop)](const ChildContext& context) {
    const auto body = [](caf::event_based_actor* self, const std::function<void()>& tell) {
      self->set_exit_handler([self, tell](const caf::exit_msg& exit) {
        tell();
        self->quit(exit.reason);
      });
      return fragile(self);
    };
    return context.system.spawn<caf::detached>(body, on_stop);
  });
}

TEST(Services, AreRestartedAndCountedInTheUsersSystem) {
  TestNode node;
  std::promise<caf::actor> first;
  std::once_flag once;
  const auto start = [&](const ChildContext& context) {
    EXPECT_EQ(&context.system, &Node::system());
    caf::actor actor = context.system.spawn<Fragile>();
    std::call_once(once, [&] { first.set_value(actor); });
    return actor;
  };
  node.supervise(supervisors::supervisor("mqtt", supervisors::one_for_one({worker("in", start)})));
  caf::anon_send(first.get_future().get(), std::string{"the broker hung up"});
  await_restarts(node, "services/mqtt/in", 1);
  EXPECT_EQ(entry_at(node.tree(), "services/mqtt/in").last_exit, "the broker hung up");
  node.shutdown();
}

TEST(Services, ThatAreTakenInvalidOrCannotStartAreRefused) {
  TestNode node;
  const auto refusal = [&](const supervisors::ChildSpec& child, const std::string& text) {
    EXPECT_THAT([&] { node.supervise(child); }, throws(ErrorCode::cannot_start, text));
  };
  node.supervise(worker("a/b", start_fragile));
  node.supervise(worker("once", start_fragile, {.restart = supervisors::Restart::temporary}));
  refusal(worker("a/b", start_fragile), "'a/b' is already among the node's services");
  refusal(worker("once", start_fragile), "already among");
  refusal(worker("", start_fragile), "no id");
  refusal(worker("c", [](const ChildContext&) { return supervisors::crash_reason("no route"); }),
          "services/c: no route");
  node.supervise(worker("c", start_fragile));
  node.shutdown();
  EXPECT_THAT([&] { node.supervise(worker("d", start_fragile)); },
              throws(ErrorCode::unavailable, "shut down"));
}

TEST(Services, ACrashLoopHarmsNobodyElse) {
  TestNode node;
  node.supervise(worker("sound", start_fragile));
  node.supervise(
      worker("doomed", start_doomed, {.backoff = supervisors::Backoff{.prompt_restarts = 1'000}}));
  await_restarts(node, "services/doomed", 1'000);
  EXPECT_EQ(entry_at(node.tree(), "services").restarts, 0U);
  EXPECT_EQ(entry_at(node.tree(), "services/sound").restarts, 0U);
  node.work<int>("double", [](int number) { return 2 * number; });
  EXPECT_EQ(node.add("double", 2).wait<int>(), 4);
}

TEST(Services, OneThatCannotStartAgainDoesNotStopANodeThatIsRebuilt) {
  std::atomic<int> starts = 0;
  TestNode node;
  node.supervise(worker("moody", [&](const ChildContext& context) {
    const int start = ++starts;
    if (start > 1 && start < 7) throw std::runtime_error{"not now"};
    return start_fragile(context);
  }));
  EXPECT_TRUE(node.restart("node"));
  eventually([&] { return starts == 7; });
  await_running(node, "services/moody");
  EXPECT_EQ(node.tree().restarts, 1U);
}

TEST(Services, StopAfterThePoolsAndBeforeTheStoreLatestFirst) {
  std::vector<std::string> stops;
  TestNode node;
  const auto note = [&](const std::string& id) {
    stops.push_back(id);
    EXPECT_EQ(entry_at(node.tree(), "pools").state, State::stopped);
    EXPECT_NO_THROW(node.add("farewells", id));
  };
  node.supervise(noting_its_stop("first", [&] { note("first"); }));
  node.work<int>("work", [](int) {});
  node.supervise(noting_its_stop("second", [&] { note("second"); }));
  node.shutdown();
  EXPECT_THAT(stops, testing::ElementsAre("second", "first"));
}

TEST(Services, OneThatIsStoppedIsGoneForGoodAndItsIdIsFree) {
  std::atomic<int> stops = 0;
  TestNode node;
  node.supervise(noting_its_stop("mqtt", [&] { ++stops; }));
  node.supervise(worker("other", start_fragile));
  EXPECT_TRUE(node.stop_service("mqtt"));
  EXPECT_EQ(stops, 1);
  EXPECT_FALSE(node.stop_service("mqtt"));

  EXPECT_TRUE(node.restart("services"));
  await_restarts(node, "services", 1);
  await_running(node, "services/other");
  EXPECT_EQ(entry_at(node.tree(), "services").children.size(), 1U);
  node.supervise(worker("mqtt", start_fragile));
  EXPECT_EQ(entry_at(node.tree(), "services/mqtt").state, State::running);
}

/// Crashes after each job, or with `at_start` before any.
struct Brittle : Actor<int> {
  Brittle(caf::actor_config& config, bool at_start) : Actor(config) {
    if (at_start) caf::anon_send(this, std::string{"at its start"});
  }
  caf::message_handler start() override {
    return {[](const std::string& when) { throw std::runtime_error{"broke " + when}; }};
  }
  void work(Delivery job, int /*body*/) override {
    send(this, std::string{"after a job"});
    job.finish();
  }
};

TEST(ActorHandlers, EachCrashBetweenJobsIsARestartAndCostsNoAttempt) {
  const std::string path = "pools/brittle/slot-0/worker";
  TestNode node;
  node.work_actor<Brittle>("brittle", {}, false);
  node.add("brittle", 0).wait();
  await_restarts(node, path, 1);
  EXPECT_THAT(entry_at(node.tree(), path).last_exit,
              HasSubstr("between jobs: exception: broke after a job"));

  for (const Job& job : node.add_many("brittle", std::vector<int>(50), {.at_most_once = true}))
    job.wait();
  await_restarts(node, path, 51);
  EXPECT_EQ(entry_at(node.tree(), path).restarts, 51U);
}

TEST(ActorHandlers, OneThatCrashesAsItStartsIsPacedAndItsJobsWait) {
  TestNode node;
  const auto start = std::chrono::steady_clock::now();
  const Job job = node.add("brittle", 0, {.attempts = 1});
  node.work_actor<Brittle>("brittle", {}, true);
  await_restarts(node, "pools/brittle/slot-0/worker", 2);
  EXPECT_GE(std::chrono::steady_clock::now() - start, 2s);
  EXPECT_EQ(job.info().crashes, 0U);
}

class OnDisk : public testing::Test {
 protected:
  OnDisk() { EXPECT_NE(::mkdtemp(folder_.data()), nullptr); }
  ~OnDisk() override { std::filesystem::remove_all(folder_); }

  std::string folder_ = testing::TempDir() + "muster-tree-XXXXXX";
};

TEST_F(OnDisk, APoolThatIsStoppedDrainsAndItsQueueCanBeWorkedAgain) {
  const Gate end;
  auto node = Node::open(folder_);
  node.work<int>("other", [](int) {});
  node.work<int>("mail", [end](int) {
    end.pass();
    return "old";
  });
  const auto jobs = node.add_many("mail", std::vector<int>(2));
  end.await_arrival();

  auto stopped = std::async(std::launch::async, [&] { return node.stop_pool("mail"); });
  eventually(
      [&] { return entry_at(node.tree(), "pools/mail/slot-0/worker").state == State::stopping; });
  EXPECT_THAT([&] { node.work<int>("mail", [](int) {}); }, throws(ErrorCode::invalid, "already"));
  node.add("other", 0).wait();
  end.open();
  EXPECT_TRUE(stopped.get());
  EXPECT_EQ(node.counts("mail"), (QueueCounts{.ready = 1, .succeeded = 1}));
  EXPECT_EQ(entry_at(node.tree(), "pools").children.size(), 1U);
  EXPECT_FALSE(node.stop_pool("mail"));

  node.work<int>("mail", [](int) { return "new"; });
  EXPECT_EQ(jobs.at(0).wait<std::string>(), "old");
  EXPECT_EQ(jobs.at(1).wait<std::string>(), "new");
}

TEST(StoppedPools, UnwindTheirWarmHandlers) {
  std::atomic<bool> unwound = false;
  TestNode node;
  node.work<int>("naps", [&](Context& job, int) {
    const std::shared_ptr<void> guard{nullptr, [&](void*) { unwound = true; }};
    job.sleep("nap", 1min);
  });
  const Job job = node.add("naps", 0);
  node.drain();
  EXPECT_FALSE(unwound);
  EXPECT_TRUE(node.stop_pool("naps"));
  EXPECT_TRUE(unwound);
  node.advance(1min);
  EXPECT_EQ(job.info().status, Status::ready);
}

TEST(StoppedPools, MayBeConsumers) {
  std::atomic<int> sum = 0;
  TestNode node;
  const auto consume = [&](int factor) {
    node.consume<int>("numbers", "adders",
                      [&, factor](const Record<int>& record) { sum += factor * record.value; });
  };
  consume(1);
  node.topic("numbers").append(1);
  eventually([&] { return sum == 1; });
  EXPECT_TRUE(node.stop_pool("adders@numbers"));
  node.topic("numbers").append(2);
  consume(10);
  eventually([&] { return sum == 21; });
}

bool is_caught(int signal) {
  struct sigaction action {};
  ::sigaction(signal, nullptr, &action);
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

TEST_F(OnDisk, ASignalToAnyThreadDrainsTheNode) {
  for (const int signal : {SIGINT, SIGTERM}) {
    const Gate end;
    {
      auto node = Node::open(folder_);
      node.work<int>("work", [end](int) { end.pass(); });
      node.add("work", 0);
      end.await_arrival();
      auto run = std::async(std::launch::async, [&] { node.run_until_signal(); });
      eventually([&] { return is_caught(signal); });
      std::raise(signal);
      eventually([&] { return entry_at(node.tree(), "pools").state == State::stopping; });
      EXPECT_FALSE(is_caught(signal));
      end.open();
      run.get();
    }
    EXPECT_EQ(Node::open(folder_).counts("work"),
              (QueueCounts{.succeeded = signal == SIGINT ? 1U : 2U}));
  }
}

TEST(RunUntilSignal, ReturnsWhenAnotherThreadShutsDown) {
  TestNode node;
  auto run = std::async(std::launch::async, [&] { node.run_until_signal(); });
  eventually([&] { return is_caught(SIGTERM); });
  node.shutdown();
  EXPECT_NO_THROW(run.get());
}

TEST_F(OnDisk, AServicePastItsMaxRestartsStopsTheNode) {
  std::atomic<bool> failed = false;
  auto node = Node::open(folder_, {.on_failure = [&] { failed = true; }});
  node.supervise(
      worker("vital", start_doomed, {.backoff = supervisors::Backoff{.max_restarts = 2}}));
  EXPECT_THAT([&] { node.run_until_signal(); }, throws(ErrorCode::unavailable, "gave up"));
  eventually([&] { return failed.load(); });
}

/// The whole response. Empty if nothing listens there.
std::string get(std::uint16_t port, const std::string& path, const std::string& host = "localhost",
                const char* address = "127.0.0.1") {
  const supervisors::Descriptor socket{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  const sockaddr_in to{AF_INET, htons(port), {::inet_addr(address)}};
  if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&to), sizeof to) != 0) return {};
  const auto request =
      "GET " + path + " HTTP/1.1\r\nHost: " + host + "\r\nConnection: close\r\n\r\n";
  EXPECT_EQ(::write(socket.get(), request.data(), request.size()), std::ssize(request));
  std::string response;
  std::array<char, 4096> part{};
  for (ssize_t size = 0; (size = ::read(socket.get(), part.data(), part.size())) > 0;)
    response.append(part.data(), size);
  return response;
}

TEST_F(OnDisk, AnEmbeddedNodeServesHttpOnLoopbackOnly) {
  auto node = Node::open(folder_);
  const Job job = node.add("mail", "hello");
  node.supervise(worker("mqtt", start_fragile));
  node.restart("services/mqtt");
  await_restarts(node, "services/mqtt", 1);

  const std::uint16_t port = serve_http(node, 0);
  EXPECT_THAT(get(port, "/v1/jobs/" + job.id()), HasSubstr(R"("queue":"mail")"));
  EXPECT_THAT(get(port, "/metrics"),
              testing::AllOf(HasSubstr(R"(muster_queue_jobs{queue="mail",status="ready"} 1)"),
                             HasSubstr(R"(muster_restarts_total{branch="services"} 1)")));
  EXPECT_THAT(get(port, "/"), HasSubstr("text/html"));
  EXPECT_THAT(get(port, "/metrics", "rebound.example"), HasSubstr("403"));
  EXPECT_EQ(get(port, "/metrics", "localhost", "127.0.0.2"), "");
  EXPECT_THAT([&] { serve_http(node, 0); }, throws(ErrorCode::cannot_start, "already"));

  TestNode other;
  EXPECT_THAT([&] { serve_http(other, port); }, throws(ErrorCode::cannot_start, "in use"));
  EXPECT_THAT(get(serve_http(other, 0), "/readyz"), HasSubstr("200"));
}

TEST_F(OnDisk, AWorkerNodeServesHttpForItsCluster) {
  auto member = Node::open(folder_, {.cluster = ClusterOptions{.port = 0}});
  member.add("mail", "hello");
  auto node = Node::connect({member.cluster_address().value_or("")});
  const std::uint16_t port = serve_http(node, 0);
  EXPECT_THAT(get(port, "/metrics"), HasSubstr(R"({queue="mail",status="ready"} 1)"));
  EXPECT_THAT(get(port, "/v1/tree"), HasSubstr("services"));
}

}  // namespace
}  // namespace muster::tests
