#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/broker.hpp"
#include "actors/clock.hpp"
#include "actors/failure_log_guard.hpp"
#include "actors/pool/coordinator.hpp"
#include "actors/pool/options.hpp"
#include "actors/pool/worker.hpp"

namespace muster::actors {

/// What one slot's lease actor decides: when to fetch, to renew, to stop the handler and to report.
/// Tell it what has happened, then carry out `decide`.
class LeaseState {
 public:
  struct Request {
    CallId id = next_call_id();
    runtime::Operation operation;
  };

  struct Actions {
    std::vector<Request> submit;  ///< Together, so that an outcome and a fetch share a sync.
    std::optional<CallId> stop_waiting;
    std::shared_ptr<Attempt> start;
    std::optional<runtime::Instant> wake_at;  ///< When to decide again, if nothing happens first.
  };

  /// `wake` is called, on any thread, when progress or the coordinator gives cause to decide again.
  LeaseState(PoolOptions options, std::shared_ptr<const Clock> clock,
             std::shared_ptr<Coordinator> coordinator, std::uint32_t number,
             std::function<void()> wake);

  /// With a `keeper`, it fetches as that one from now on.
  void worker_ready(std::optional<std::uint64_t> keeper = {});
  /// It takes no more jobs, and may still finish the one it has.
  void worker_leaving();
  void worker_lost(const std::string& reason);
  /// `stopped` is the attempt's stop reason at the moment that its handler returned. After its
  /// `last` attempt a worker takes no other.
  void returned(const Attempt& attempt, Outcome outcome, std::optional<StopReason> stopped,
                bool last = false);
  void answered(CallId call, runtime::Reply reply);

  [[nodiscard]] Actions decide();

  /// Whether it holds no job, and awaits no answer that could give it one.
  [[nodiscard]] bool is_settled() const;
  /// For an actor that dies: stops the handler, and gives what to send so that no job has to lapse.
  /// It is the last call.
  [[nodiscard]] Actions last_will();

 private:
  struct Sent {
    CallId call{};
    runtime::Instant at;
  };

  /// A job whose lease has lapsed may have been in a process that another job crashed, or be the
  /// one that did. On its last attempt it runs apart from other such jobs, so only a culprit dies.
  enum class Stage : std::uint8_t { suspect, waits_to_run_apart, cleared, handed_over };

  struct Held {
    std::shared_ptr<Attempt> attempt;
    runtime::Instant renew_at;
    runtime::Instant stop_at;  ///< Shortly before the earliest that the lease could lapse.
    bool near_max_run = false;
    Stage stage = Stage::cleared;
    bool apart = false;
    std::optional<CallId> show;  ///< Asks whether it is on its last attempt.
    bool ended = false;          ///< By the server, which wants to hear no more of it.
    std::optional<Sent> heartbeat;
  };

  /// An outcome, kept until the broker has taken or refused it.
  struct Report {
    runtime::Command command;
    runtime::JobRef token;
    runtime::Instant held_until;  ///< The lease cannot have lapsed before this.
    std::string job;              ///< For the log.
    std::optional<CallId> call;
    bool repeated = false;
    std::shared_ptr<const FailureLogGuard> log_guard;
  };

  void fetched(runtime::Instant sent, runtime::Reply reply);
  void hold(runtime::Grant grant, runtime::Instant sent);
  void take_next_turn(const std::string& served);
  void shown(const runtime::Reply& reply);
  void renewed(runtime::Instant sent, const runtime::Reply& reply);
  void ended_by_server(const runtime::Error& error);
  void extend(runtime::Instant from, runtime::Millis left);
  void reported(Report report, const runtime::Reply& reply);

  void tend_job(Actions& actions);
  void tend_reports(Actions& actions);
  [[nodiscard]] bool wants_job(Actions& actions) const;
  void follow_coordinator(Actions& actions);
  void send_fetch(Actions& actions, runtime::Offers offers);

  void stop_handler(StopReason reason, const char* why);
  void end_attempt(Outcome outcome, std::optional<StopReason> stopped);
  void report(const runtime::Grant& grant, runtime::Command command,
              runtime::Instant held_until = {});
  void back_off(const runtime::Error& error);
  void back_in_touch();

  PoolOptions options_;
  std::shared_ptr<const Clock> clock_;
  std::function<void()> wake_;
  std::shared_ptr<Coordinator> coordinator_;
  Coordinator::Handle handle_;
  std::string worker_name_;

  bool has_worker_ = false;
  std::optional<Sent> fetch_;
  bool fetch_stopped_ = false;
  std::optional<Held> held_;
  std::vector<Report> reports_;  ///< Few: there is no fetch while one waits to be sent again.

  std::optional<runtime::Millis> retry_delay_;  ///< Set while calls fail.
  runtime::Instant retry_at_ = runtime::Instant::min();
  runtime::Instant progress_at_ = runtime::Instant::min();
};

}  // namespace muster::actors
