#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "actors/pool/attempt.hpp"
#include "runtime/model/actor.hpp"
#include "runtime/model/job.hpp"
#include "runtime/model/topic.hpp"

namespace muster::actors {

/// If the result or a follow-up breaks a limit, the attempt fails and says so.
struct Finished {
  std::string result;
  std::vector<runtime::NewJob> follow_ups;
  std::vector<runtime::AddRecord> records;
  runtime::Since<3, runtime::ActorChange> change;
};

struct Failed {
  std::string error;
  std::optional<runtime::Millis> delay;  ///< In place of the backoff.
  bool fatal = false;                    ///< No further attempt.
  bool crashed = false;                  ///< The worker is broken, and its supervisor replaces it.
  bool park = false;                     ///< The job waits for an operator, and uses no attempt.
  /// The steps without attempts left that led to this. A redrive gives them fresh ones.
  std::vector<std::string> steps;
};

/// Hands the job back without using an attempt.
struct Released {
  runtime::Millis delay{0};
  bool undelivered = false;  ///< No handler has seen it.
};

/// The task waits. The server has already ended the lease, so there is nothing to report.
struct Suspended {};

using Outcome = std::variant<Finished, Failed, Released, Suspended>;

/// How one life of a worker has ended.
struct WorkerEnding {
  std::string reason;  ///< Empty if it was asked to end.
  bool crashed = false;
  /// It ended by itself before it had taken a job, as its successor may well do too.
  bool premature = false;
};

/// Runs a slot's jobs, one at a time. It is made, called and destroyed on a thread of its own.
class Worker {
 public:
  virtual ~Worker() = default;

  /// Blocks for as long as the job takes. A throw is a crash. Once the attempt has been asked to
  /// stop it should return soon, with any outcome: work that was cut short must not pass for done,
  /// so the reason for the stop decides what becomes of the job.
  virtual Outcome run(Attempt& attempt) = 0;

  /// Asked after each run that was no crash. Given a reason, the slot replaces the worker.
  virtual std::optional<std::string> reason_to_retire() { return std::nullopt; }

  /// Asked once, before any run. A worker with warm handlers of its own names their keeper.
  [[nodiscard]] virtual std::optional<std::uint64_t> keeper() const { return std::nullopt; }

  /// Called once, before any run. A worker that can die between jobs calls `on_end` when it does,
  /// on any thread, and the slot replaces it.
  virtual void watch(const std::function<void(WorkerEnding)>& /*on_end*/) {}
};

/// Called at each start and restart of each slot's worker, so possibly on several threads at once.
/// A throw fails the pool's first start; after that it is retried with backoff.
using WorkerFactory = std::function<std::unique_ptr<Worker>()>;

}  // namespace muster::actors
