#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "actors/failure_log_guard.hpp"
#include "api/durable/activations.hpp"
#include "api/durable/fetch_window.hpp"

namespace muster::detail::durable {

/// One life of a host: it fetches runs, gives them to activations, and sends their commands. The
/// replies come back through its inbox, whose tasks only its actor runs, so it needs no lock.
///
///   host_state.cpp     fetching, attending and draining
///   host_reports.cpp   keeping leases, and sending what runs have to report
class HostState {
 public:
  HostState(std::shared_ptr<const Hosting> hosting, std::shared_ptr<HostInbox> inbox,
            supervisors::Supervisor activations, actors::Executor& executor);

  /// Does what is due, after the inbox's tasks. Returns when to call it again at the latest.
  runtime::Instant advance();

  void drain();
  /// Also if it has nothing left but reports, and cannot reach their shards.
  [[nodiscard]] bool is_drained() const;
  /// As its actor exits: hands back what it holds, without waiting for answers.
  void last_will();

 private:
  using Instant = runtime::Instant;
  using RunId = std::uint64_t;

  struct Held {
    std::shared_ptr<LeasedRun> run;
    runtime::ShardId shard = 0;
    std::size_t bytes = 0;
    Instant begin_by;  ///< If it has no thread by then, it is handed back for a host that has one.
    Instant renewed_at;
    std::optional<Instant> stopped_at;
    bool is_over = false;
    bool is_stale = false;  ///< A finish was not applied.

    /// Oldest first. One call at a time takes them, so that a repeat keeps their order.
    std::deque<runtime::Command> unanswered;
    std::size_t in_flight = 0;
    std::shared_ptr<actors::FailureLogGuard> log_guard;
  };

  // host_state.cpp

  void fetch();
  void fetched(actors::CallId call, Instant sent, runtime::Reply reply);
  void hold(std::vector<runtime::Grant> grants, Instant sent);
  void start_next_suspect();
  void stop_fetching();
  void attend();
  void back_off(const runtime::Error& error);
  void back_in_touch();
  /// The host's actor calls `then` with the replies, unless it has exited.
  [[nodiscard]] actors::Call call_then(
      std::function<void(std::vector<runtime::Reply>&)> then) const;

  // host_reports.cpp

  void tend(Held& held, Instant now);
  void hear_from(RunId id);
  void send_reports();
  void reported(RunId id, Instant sent, std::span<const runtime::Reply> replies);
  /// Returns the command to send in its place, if any.
  std::optional<runtime::Command> answered(Held& held, const runtime::Command& command,
                                           const runtime::Reply& reply, Instant sent);
  /// Has its commands sent, or forgets it if it is over and has none.
  void follow_up(RunId id, Held& held);

  const std::shared_ptr<const Hosting> hosting_;
  const actors::PoolOptions& pool_;
  const std::shared_ptr<HostInbox> inbox_;
  Activations activations_;
  FetchWindow window_;

  std::unordered_map<RunId, Held> held_;
  RunId last_run_ = 0;
  std::size_t in_hand_ = 0;  ///< Of those, the ones that are not over.
  std::size_t held_bytes_ = 0;
  std::set<RunId> with_unsent_;
  std::map<actors::CallId, std::size_t> fetches_;  ///< With the number of runs that each asks for.

  std::vector<RunId> suspects_;  ///< That wait for their turn.
  std::optional<RunId> running_suspect_;
  std::minstd_rand random_;

  Instant tend_at_ = Instant::min();
  Instant attend_at_ = Instant::min();
  std::size_t attending_ = 0;
  std::optional<runtime::Millis> retry_delay_;
  Instant retry_at_ = Instant::min();
  std::optional<Instant> grace_ends_;  ///< Set once it drains.
};

}  // namespace muster::detail::durable
