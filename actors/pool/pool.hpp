#pragma once

#include <memory>
#include <vector>

#include "actors/broker.hpp"
#include "actors/clock.hpp"
#include "actors/pool/options.hpp"
#include "actors/pool/worker.hpp"
#include "runtime/model/cluster/worker.hpp"

namespace muster::supervisors {
struct ChildSpec;
}  // namespace muster::supervisors

namespace muster::actors {

class Slot;
struct SlotSettings;

/// Workers that take jobs from some queues, as a branch of a supervision tree:
///
///   NAME (one_for_one)
///   ├── scaler        adds and removes slots; only if the pool scales
///   └── slot-N (rest_for_one)
///       ├── lease     fetches, heartbeats and reports; outlives the worker to report its crash
///       └── worker    stands in for the thread that runs the handler
///
/// A polite stop drains it: no more fetches, heartbeats through the grace period, then the jobs
/// that still run are stopped and handed back. Copies refer to the same pool.
///
/// Every call to the broker has one operation: a fenced `Fetch` of one job that waits for ever, a
/// `Heartbeat`, a `Finish`, a `Fail` or a `Release`. A pool that shares crashes also asks
/// `ShowJob`.
class Pool {
 public:
  /// Throws `std::invalid_argument` if `check` refuses the options.
  Pool(PoolOptions options, WorkerFactory make_worker, std::shared_ptr<Broker> broker,
       std::shared_ptr<const Clock> clock = std::make_shared<Clock>());

  [[nodiscard]] const PoolOptions& options() const;
  /// What it says of itself when it checks in, but for its kind.
  [[nodiscard]] runtime::WorkerReport report() const;
  /// How many jobs it holds.
  [[nodiscard]] std::uint32_t running() const;
  /// Nothing runs until a supervisor starts this.
  [[nodiscard]] supervisors::ChildSpec spec() const;

  /// The first step of a drain, without waiting for the stop to pass down the tree: an attempt that
  /// ends after this call is followed by no fetch.
  void stop_fetching() const;
  /// Returns once every lease has looked at the clock. Only a clock that jumps needs it.
  void catch_up() const;
  /// After the branch has stopped, waits for the handlers of workers that were killed, until each
  /// has returned or has had its `abandon_after`.
  void await_handlers() const;

 private:
  std::shared_ptr<const SlotSettings> settings_;
  std::vector<std::shared_ptr<Slot>> slots_;
};

}  // namespace muster::actors
