// Members and worker nodes in one process, on real folders and loopback ports.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <future>
#include <muster/muster.hpp>

#include "tests/api/errors.hpp"

namespace muster::tests {
namespace {

using namespace std::chrono_literals;

class Cluster : public testing::Test {
 protected:
  Cluster() { EXPECT_NE(::mkdtemp(folder_.data()), nullptr); }
  ~Cluster() override { std::filesystem::remove_all(folder_); }

  Node member(const std::string& name, std::vector<std::string> join = {}) {
    return Node::open(folder_ + '/' + name, {.cluster = {{.join = std::move(join), .port = 0}}});
  }

  TlsFiles certificates(const std::string& name) {
    const std::filesystem::path made = folder_ + '/' + name;
    const std::string command = "'" MUSTER_PROGRAM "' certs node --dir '" + made.string() + "'";
    EXPECT_EQ(std::system((command + " >/dev/null").c_str()), 0);
    return {made / "node.pem", made / "node.key", made / "ca.pem"};
  }

  std::string folder_ = testing::TempDir() + "muster-api-XXXXXX";
};

TEST_F(Cluster, AWorkerNodeRunsTheJobsOfAnyMember) {
  auto founder = member("a");
  auto joiner = member("b", {founder.cluster_address().value()});
  auto worker = Node::connect({joiner.cluster_address().value()});
  EXPECT_EQ(worker.cluster_address(), std::nullopt);

  worker.work<int>("double", [](int number) { return 2 * number; });
  for (Node* node : {&founder, &joiner, &worker})
    EXPECT_EQ(node->add("double", 21).wait<int>(), 42);

  EXPECT_TRUE(worker.restart("pools/double/slot-0/worker"));
  EXPECT_EQ(worker.add("double", 4).wait<int>(), 8);
  EXPECT_THAT(worker.tree().children, testing::Contains(testing::Field(&TreeEntry::path, "pools")));
}

TEST_F(Cluster, AWorkerNodeKeepsItsJobWhileItsOnlyMemberRestarts) {
  std::atomic<int> starts = 0;
  std::atomic<bool> restarted = false;
  auto node = member("a");
  const std::string address = node.cluster_address().value();
  auto worker = Node::connect({address});
  worker.work<int>("q", {.lease = 1min}, [&](int number) {
    ++starts;
    starts.notify_all();
    restarted.wait(false);
    return number;
  });
  const Job job = worker.add("q", 7);
  starts.wait(0);

  node.shutdown();
  const auto port = static_cast<std::uint16_t>(std::stoi(address.substr(address.find(':') + 1)));
  node = Node::open(folder_ + "/a", {.cluster = {{.port = port}}});
  restarted = true;
  restarted.notify_all();
  EXPECT_EQ(job.wait<int>(), 7);
  EXPECT_EQ(starts, 1);
}

TEST_F(Cluster, WithTlsAWorkerNodeNeedsTheClustersCertificate) {
  const TlsFiles ours = certificates("ours");
  const TlsFiles theirs = certificates("theirs");
  auto node = Node::open(folder_ + "/a", {.cluster = {{.port = 0, .tls = ours}}});
  const std::string address = node.cluster_address().value();
  EXPECT_THAT([&] { return Node::connect({address}); }, throws(ErrorCode::cannot_start, "TLS"));
  EXPECT_THAT([&] { return Node::connect({address}, {.tls = theirs}); },
              throws(ErrorCode::cannot_start, "certificate is refused"));
  auto worker = Node::connect({address}, {.tls = ours});
  worker.work<int>("double", [](int number) { return 2 * number; });
  EXPECT_EQ(node.add("double", 21).wait<int>(), 42);

  std::filesystem::remove_all(folder_ + "/ours");
  EXPECT_THAT([&] { node.reload_certificates(); }, throws(ErrorCode::invalid, "node.pem"));
  std::filesystem::copy(folder_ + "/theirs", folder_ + "/ours");
  node.reload_certificates();
  worker.reload_certificates();
  EXPECT_EQ(Node::connect({address}, {.tls = theirs}).add("double", 4).wait<int>(), 8);
}

TEST_F(Cluster, PeersFoundAClusterTogetherAndNotAlone) {
  const std::string address = member("free").cluster_address().value();
  const std::string port = address.substr(address.find(':'));
  const auto open = [&](const std::string& host, Duration timeout) {
    return Node::open(folder_ + '/' + host,
                      {.cluster = {{.peers = {"127.0.0.2" + port, "127.0.0.3" + port},
                                    .join_timeout = timeout,
                                    .bind = host}}});
  };
  EXPECT_THAT([&] { return open("127.0.0.2", 200ms); },
              throws(ErrorCode::cannot_start, "127.0.0.3" + port));

  auto opening = std::async(std::launch::async, open, "127.0.0.3", 1min);
  auto first = open("127.0.0.2", 1min);
  auto second = opening.get();
  second.work<int>("double", [](int number) { return 2 * number; });
  EXPECT_EQ(first.add("double", 21).wait<int>(), 42);
}

TEST_F(Cluster, WhatCannotBeReachedOrReadIsNamed) {
  const std::string gone = member("a").cluster_address().value();
  EXPECT_THAT([&] { return Node::connect({gone}, {.timeout = 200ms}); },
              throws(ErrorCode::cannot_start, gone));
  EXPECT_THAT([] { return Node::connect({}); }, throws(ErrorCode::invalid, "address"));
  EXPECT_THAT([] { return Node::connect({"127.0.0.1:x"}); },
              throws(ErrorCode::invalid, "'127.0.0.1:x'"));
  EXPECT_THAT([&] { return Node::open(folder_ + "/b", {.cluster = {{.port = 0, .voters = 0}}}); },
              throws(ErrorCode::invalid, "voters"));
  EXPECT_THAT([&] { return Node::open(folder_ + "/b", {.cluster = {{.bind = "192.0.2.1"}}}); },
              throws(ErrorCode::invalid, "insecure"));
}

}  // namespace
}  // namespace muster::tests
