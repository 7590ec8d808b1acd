#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "actors/broker.hpp"
#include "runtime/model/cluster/address.hpp"

namespace muster::client {
class Client;
}

namespace muster::cli {

/// A broker on the other end of RESP, with the operations that a pool and a journal use.
///
/// Each call in flight has a thread and a client to itself, so that no heartbeat waits behind a
/// blocked fetch or a large result. Calls that overlap are therefore in no set order. Only a small
/// result and a fetch that are submitted together go as one pipeline, and so share a sync.
///
/// An operation that reaches no server is UNAVAILABLE, and one that gets no answer is UNKNOWN.
class RemoteBroker final : public actors::Broker {
 public:
  explicit RemoteBroker(std::vector<runtime::Address> servers);
  /// Returns once every call has been answered.
  ~RemoteBroker() override;

  using Broker::submit;
  void submit(std::vector<actors::Call> calls) override;
  void stop_waiting(actors::CallId call) override;

 private:
  struct CallThread;

  std::shared_ptr<CallThread> idle_thread();
  void serve(CallThread& own, const std::stop_token& closing);
  /// Sees to the `finish` in any case. Gives nothing if the fetch is still to be made.
  std::optional<runtime::Reply> finish_and_fetch(client::Client& client, actors::Call finish,
                                                 const runtime::Fetch& fetch);

  const std::vector<runtime::Address> servers_;
  std::mutex mutex_;
  runtime::Address in_use_ = servers_.front();  ///< As the log last named it.
  std::vector<std::shared_ptr<CallThread>> threads_;
};

}  // namespace muster::cli
