// Hosts of durable actors on real nodes: threads, leases, shards, and several workers.

#include <cstdlib>
#include <filesystem>

#include "tests/api/wallets.hpp"

namespace muster::tests {
namespace {

std::ptrdiff_t count_threads() {
  return std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {});
}

class Hosts : public testing::Test {
 protected:
  ~Hosts() override {
    node_.shutdown();
    std::filesystem::remove_all(folder_);
  }

  static std::string make_folder() {
    std::string folder = testing::TempDir() + "muster-hosts-XXXXXX";
    EXPECT_NE(::mkdtemp(folder.data()), nullptr);
    return folder;
  }

  Node open(std::uint16_t port = 0) { return Node::open(folder_, {.cluster = {{.port = port}}}); }

  /// On the same port, so that workers find it again.
  void reopen(const std::function<void()>& meanwhile = [] {}) {
    const std::string address = node_.cluster_address().value();
    node_.shutdown();
    meanwhile();
    node_ = open(static_cast<std::uint16_t>(std::stoi(address.substr(address.find(':') + 1))));
  }

  Node worker(Script& script, const HostOptions& options = {.concurrency = 2}) {
    Node node = Node::connect({node_.cluster_address().value()});
    node.host<Wallet>("wallets", options, &script);
    return node;
  }

  Script first_;
  Script second_;
  std::string folder_ = make_folder();
  Node node_ = open();
};

TEST_F(Hosts, TransfersStayExactThroughRestartsOfTheRouterTheHostsAndTheMember) {
  constexpr int wallets = 20;
  constexpr int rounds = 150;
  Node one = worker(first_, {.concurrency = 2, .lease = 2s});
  Node other = worker(second_, {.concurrency = 2, .lease = 2s});
  std::vector<std::pair<std::string, Transfer>> transfers;
  transfers.reserve(std::size_t{wallets} * rounds);
  for (int i = 0; i < wallets * rounds; ++i)
    transfers.push_back(
        {std::to_string(i % wallets), {std::to_string((i + 1) % wallets), i % wallets}});
  node_.pause("wallets");
  node_.tell_many<Wallet>("wallets", transfers);
  node_.resume("wallets");

  const auto after = [&](std::uint64_t jobs) {
    eventually([&] { return node_.counts("wallets").succeeded >= jobs; });
  };
  after(100);
  one.restart("router");
  node_.restart("store/shards");
  after(1'000);
  other.restart("pools/wallets/host");
  after(2'000);
  reopen();
  after(2 * transfers.size());
  EXPECT_EQ(node_.counts("wallets"), (QueueCounts{.succeeded = 2 * transfers.size()}));
  EXPECT_EQ(wallet(node_, "0").state().cents, (wallets - 1) * rounds);
  for (int number = 1; number < wallets; ++number)
    EXPECT_EQ(wallet(node_, std::to_string(number)).state().cents, -rounds) << number;
}

TEST_F(Hosts, ActorsSpreadToANewWorkerAndMoveBackWhenItDrains) {
  constexpr int wallets = 60;
  const Node one = worker(first_);
  wait_for_all(tell_each(node_, wallets, Deposit{1}));
  EXPECT_EQ(first_.alive, wallets);

  Node other = worker(second_);
  eventually([&] {
    wait_for_all(tell_each(node_, wallets, Read{}));
    return first_.alive + second_.alive == wallets && first_.alive > 10 && second_.alive > 10;
  });
  EXPECT_GT(first_.passivated, 10);
  wait_for_all(tell_each(node_, wallets, Deposit{1}));

  other.shutdown();
  EXPECT_EQ(second_.alive, 0);
  for (const Job& job : tell_each(node_, wallets, Deposit{1})) EXPECT_EQ(job.wait<int>(), 3);
  EXPECT_EQ(first_.alive, wallets);
}

TEST_F(Hosts, TenThousandActorsUseNoMoreThreadsThanTenAndDoNotFloodTheTree) {
  node_.host<Wallet>("wallets", {}, &first_);
  wait_for_all(tell_each(node_, 10, Deposit{1}));
  const std::ptrdiff_t threads = count_threads();
  tell_each(node_, 10'000, Deposit{1});
  eventually([&] { return first_.alive == 10'000; });
  EXPECT_LE(count_threads(), threads);
  const std::vector<TreeEntry> shown = activations(node_);
  ASSERT_EQ(shown.size(), 11);
  EXPECT_EQ(shown.back().id, "(10000 in all)");
  node_.shutdown();
  EXPECT_EQ(first_.passivated, 10'000);
}

TEST_F(Hosts, ASlowHandlerKeepsItsLeaseAndHoldsUpNoOtherActor) {
  const Gate slow;
  first_.run = [&](auto&, auto&) { slow.pass(); };
  node_.host<Wallet>("wallets", {.concurrency = 2, .lease = 1s}, &first_);
  const Job job = wallet(node_, "slow").tell(Do{});
  eventually([&] { return job.info().status == Status::running; });
  EXPECT_EQ(wallet(node_, "quick").tell(Deposit{1}, {.delay = 1500ms}).wait<int>(), 1);
  slow.open();
  job.wait();
  EXPECT_EQ(job.info().lapses + job.info().releases, 0);
}

TEST_F(Hosts, AHostWhoseThreadsAreBusyLeavesItsMessagesToAnother) {
  const Gate slow;
  first_.run = [&](auto&, auto&) { slow.pass(); };
  second_.run = [](auto&, auto&) {};
  const Node busy = worker(first_, {.concurrency = 1});
  wait_for_all(tell_each(node_, 200, Read{}));  // So it has learnt to fetch many at once.
  tell_each(node_, 50, Do{});
  eventually([&] { return node_.counts("wallets").running > 0; });
  const Node idle = worker(second_);
  eventually([&] { return node_.counts("wallets").unfinished() == 1; });
  slow.open();
}

TEST_F(Hosts, AHandlerThatOutlivesItsLeaseChangesNothing) {
  const Gate begun;
  const Gate stopped;
  const Gate thawed;
  std::atomic<int> runs = 0;
  first_.run = [&](Wallet& self, auto&) {
    self.state().cents += ++runs;
    if (runs > 1) return;
    begun.open();
    await_stop(self.job().stop_token());
    stopped.open();
    thawed.pass();
  };
  const Node frozen = worker(first_, {.concurrency = 2, .lease = 500ms, .stop_timeout = 100ms});
  const Job job = wallet(frozen, "ada").tell(Do{});
  begun.pass();
  reopen([&] { stopped.pass(); });
  EXPECT_EQ(job.wait<int>(), 2);
  thawed.open();
  eventually([&] { return first_.alive == 1; });
  EXPECT_EQ(wallet(node_, "ada").ask(Read{}), 2);
}

TEST_F(Hosts, AHandlerThatRunsTooLongUsesUpItsAttempts) {
  first_.run = [](Wallet& self, auto&) { await_stop(self.job().stop_token()); };
  node_.host<Wallet>("wallets", {}, &first_);
  node_.configure("wallets", {.attempts = 2, .max_run = 200ms});
  const Job job = wallet(node_, "ada").tell(Do{});
  EXPECT_THAT([&] { job.wait(); }, throws(ErrorCode::job_failed, "max-run"));
  EXPECT_EQ(job.info().attempt, 2);
}

TEST_F(Hosts, AttemptsAreNotUsedUpBehindAHandlerThatIgnoresItsMaxRun) {
  const Gate let_go;
  std::atomic<int> runs = 0;
  first_.run = [&](auto&, auto&) {
    if (++runs == 1) let_go.pass();
  };
  node_.host<Wallet>("wallets", {.concurrency = 1, .stop_timeout = 2s}, &first_);
  const Job job = wallet(node_, "ada").tell(Do{}, {.attempts = 3, .max_run = 600ms});
  eventually([&] { return node_.counts("wallets").unfinished() == 0; });
  let_go.open();
  EXPECT_EQ(job.info().status, Status::succeeded);
  node_.shutdown();
}

TEST_F(Hosts, ShutdownLetsAHandlerFinishAndHandsBackOneThatCannot) {
  std::atomic<int> begun = 0;
  first_.run = [&](Wallet& self, const std::string& what) {
    ++self.state().cents;
    ++begun;
    if (what == "endless") await_stop(self.job().stop_token());
    eventually([&] { return first_.passivated > 0; });  // The idle one goes as the drain begins.
  };
  Node leaving = worker(first_, {.concurrency = 3, .grace = 1s});
  wallet(node_, "idle").ask(Read{});
  const auto brief = wallet(node_, "ada").tell_many(std::vector(2, Do{"brief"}));
  const Job endless = wallet(node_, "bob").tell(Do{"endless"});
  eventually([&] { return begun == 2; });
  leaving.shutdown();
  EXPECT_EQ(first_.passivated, 3);
  EXPECT_EQ(brief[0].info().status, Status::succeeded);
  for (const Job& job : {brief[1], endless}) {
    EXPECT_EQ(job.info().status, Status::ready);
    EXPECT_EQ(job.info().attempt, 0);
  }
  EXPECT_FALSE(wallet(node_, "bob").exists());
}

TEST_F(Hosts, AStateThatNoLongerDecodesParksTheMessageAndIsKept) {
  node_.host<Ledger>("ledgers");
  node_.actor<Ledger>("ledgers", "ada").ask(Deposit{7});
  ASSERT_TRUE(node_.stop_pool("ledgers"));
  node_.host<Wallet>("ledgers", {}, &first_);
  const Job job = node_.actor<Wallet>("ledgers", "ada").tell(Deposit{1});
  eventually([&] { return job.info().parked; });
  EXPECT_THAT(job.info().error, testing::HasSubstr("the state of 'ada' does not decode"));

  ASSERT_TRUE(node_.stop_pool("ledgers"));
  node_.host<Ledger>("ledgers");
  EXPECT_EQ(node_.redrive("ledgers", {.status = Status::waiting}), 1);
  EXPECT_EQ(node_.actor<Ledger>("ledgers", "ada").ask(Deposit{0}), 8);
}

TEST_F(Hosts, ACycleOfAsksAcrossShardsEndsInAnError) {
  first_.run = [](Wallet& self, auto&) {
    self.ask<Wallet>(std::to_string((std::stoi(self.key()) + 1) % 5), Do{});
  };
  node_.host<Wallet>("wallets", {}, &first_);
  EXPECT_THAT([&] { wallet(node_, "0").ask(Do{}); },
              throws(ErrorCode::job_failed, "a cycle of asks"));
  EXPECT_EQ(wallet(node_, "0").ask(Deposit{1}), 1);
}

}  // namespace
}  // namespace muster::tests
