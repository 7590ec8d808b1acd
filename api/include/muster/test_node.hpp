#pragma once

#include "muster/node.hpp"

namespace muster {

/// A node for testing handlers: it keeps everything in memory, and its clock moves only on request.
///
/// Its leases never lapse, so a handler keeps its job however far the clock jumps. Only a stall
/// timeout, or a `max_run` that the job or its queue sets, stops one, and it hears of a cancel only
/// once the clock has moved a second. Shutdown has no grace period.
class TestNode : public Node {
 public:
  TestNode();

  /// Moves the clock from each timer to the next, and lets the jobs run that each one makes ready.
  /// So a task that polls for a day takes one call. When it returns, handlers that are out of time
  /// have been asked to stop.
  ///
  /// The clock goes on without a handler that has recorded nothing for a second of real time.
  void advance(Duration duration);

  /// Blocks until no queue that this node works has a job that is running, or that waits only for
  /// a worker. Throws `Error` if that takes more than `timeout` of real time.
  void drain(Duration timeout = std::chrono::seconds{60});
};

}  // namespace muster
