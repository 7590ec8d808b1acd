#pragma once

#include <functional>
#include <memory>

namespace muster::actors {

/// An event loop that is not an actor, such as a gateway. The node runs it on a thread of its own,
/// and supervises an actor that stands in for it.
class Service {
 public:
  virtual ~Service() = default;

  /// Serves until it is told to stop. A throw, or a return before that, is a crash.
  virtual void run() = 0;
  /// From any thread: take no new work, answer what is under way, then return from `run`.
  virtual void drain() = 0;
  /// From any thread: return from `run` at once.
  virtual void abort() = 0;
};

/// Called at each start, once the service before it has been destroyed. It may throw.
using ServiceFactory = std::function<std::unique_ptr<Service>()>;

}  // namespace muster::actors
