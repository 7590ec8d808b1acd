#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <utility>

#include "actors/node/activity.hpp"
#include "actors/node/node.hpp"
#include "actors/stepped_clock.hpp"
#include "cli/serve/watching_broker.hpp"
#include "gateways/server/test_broker.hpp"

namespace muster::cli {

/// Serves ADVANCE: moves a node's clock from one timer to the next, and in between lets the workers
/// that are connected run what they can.
class TestClock final : public gateway::TestBroker {
 public:
  TestClock(actors::Node& node, std::shared_ptr<actors::SteppedClock> clock)
      : node_(node), clock_(std::move(clock)) {}
  ~TestClock() override { close(); }

  using Broker::submit;
  void submit(std::vector<actors::Call> calls) override { clients_.submit(std::move(calls)); }
  void stop_waiting(actors::CallId call) override { clients_.stop_waiting(call); }
  void advance(runtime::Millis by, Advanced done) override;

  /// Call it before the node stops. Every ADVANCE is then refused.
  void close();

 private:
  void serve();
  [[nodiscard]] std::optional<runtime::Error> move_clock(runtime::Millis by);
  /// Until no job can run, but for those whose handlers are stuck.
  [[nodiscard]] std::optional<runtime::Error> settle();
  [[nodiscard]] std::vector<std::string> worked_queues();
  /// Returns how far the clock may jump before they need it again, up to `limit`.
  [[nodiscard]] runtime::Millis renew_leases(runtime::Millis limit);

  actors::Node& node_;
  const std::shared_ptr<actors::Broker> broker_ = node_.broker();
  const std::shared_ptr<actors::SteppedClock> clock_;
  WatchingBroker clients_{broker_};
  /// Their handlers may be waiting for the clock to stop them, or for the test.
  std::set<std::string> stuck_;

  std::mutex mutex_;
  std::condition_variable_any asked_;
  std::deque<std::pair<runtime::Millis, Advanced>> requests_;
  std::stop_source closing_;
  std::jthread mover_{[this] { serve(); }};
};

}  // namespace muster::cli
