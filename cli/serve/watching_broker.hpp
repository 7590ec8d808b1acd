#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "actors/broker.hpp"

namespace muster::cli {

/// Stands before the broker of a node whose clock stands still. It ends the clients' waits by real
/// time, and notes what workers are doing. It must outlive the calls that it has passed on.
class WatchingBroker final : public actors::Broker {
 public:
  struct Source {
    std::string name;
    bool is_glob = false;

    auto operator<=>(const Source&) const = default;
  };

  explicit WatchingBroker(std::shared_ptr<actors::Broker> inner) : inner_(std::move(inner)) {}

  using Broker::submit;
  void submit(std::vector<actors::Call> calls) override;
  void stop_waiting(actors::CallId call) override { inner_->stop_waiting(call); }

  /// The queues that a worker waits for, or is about to come back to.
  [[nodiscard]] std::vector<Source> worked();
  /// Of the workers that have taken a job, no longer expects those that have not come back.
  void forget_absent_workers();
  /// The leases whose workers keep renewing them.
  [[nodiscard]] std::vector<runtime::JobRef> kept_leases();
  /// Grows whenever a task records something.
  [[nodiscard]] std::uint64_t steps();

 private:
  using RealClock = std::chrono::steady_clock;
  using Deadline = std::pair<RealClock::time_point, actors::CallId>;

  struct Fetches {
    std::size_t waiting = 0;
    RealClock::time_point expected_until;
  };

  void note_command(runtime::Command& command);
  void follow_fetch(actors::Call& call, const runtime::Fetch& fetch);
  void end_waits(const std::stop_token& closing);

  const std::shared_ptr<actors::Broker> inner_;
  std::mutex mutex_;
  std::condition_variable_any deadlines_changed_;
  std::set<Deadline> deadlines_;
  std::map<Source, Fetches> fetches_;
  std::map<std::string, std::pair<runtime::JobRef, RealClock::time_point>> heartbeats_;
  std::uint64_t steps_ = 0;
  std::jthread timer_{[this](const std::stop_token& closing) { end_waits(closing); }};
};

}  // namespace muster::cli
