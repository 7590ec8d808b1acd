#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

#include "runtime/model/operation.hpp"
#include "runtime/model/reply.hpp"

namespace muster::actors {

enum class CallId : std::uint64_t {};

inline CallId next_call_id() {
  static std::atomic<std::uint64_t> last = 0;
  return CallId{++last};
}

/// Some operations, and what to do with their replies. They are not one transaction.
struct Call {
  std::vector<runtime::Operation> operations;
  /// Runs exactly once, with a reply for each operation, after every change is committed and
  /// synced. It runs in the router, on any thread, so it must neither block nor throw.
  std::function<void(std::vector<runtime::Reply>)> done;
  CallId id = next_call_id();
};

/// Where gateways, leases and the API send their operations. Any thread may use it.
///
/// On each shard, commands are applied once each, in the order of submission. A query or a fetch
/// sees all the commands submitted before it, and may see later ones too. Any operation may be
/// refused with UNAVAILABLE, and a command or a fetch with UNKNOWN.
///
/// A broker queues whatever it is given: each caller bounds what it has in flight.
class Broker {
 public:
  virtual ~Broker() = default;

  /// Calls that are submitted together can share a log entry.
  virtual void submit(std::vector<Call> calls) = 0;

  /// Ends the waiting of a call's `Fetch` and `AwaitJob` operations, as if their time had run out.
  /// A fetch that was already being served still gets its jobs, which the caller must then run or
  /// release. Does nothing if the call has ended.
  virtual void stop_waiting(CallId call) = 0;

  void submit(Call call) {
    std::vector<Call> calls;
    calls.push_back(std::move(call));
    submit(std::move(calls));
  }

  /// Submits, and blocks the calling thread until the replies have come. Not for actors.
  std::vector<runtime::Reply> ask(std::vector<runtime::Operation> operations);
  runtime::Reply ask(runtime::Operation operation);
};

}  // namespace muster::actors
