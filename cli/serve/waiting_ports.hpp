#pragma once

#include <memory>
#include <string>

#include "gateways/server/gateway.hpp"

namespace muster::cli {

/// Serves the clients' ports while there is no node yet. /healthz is answered, and whatever needs
/// a shard is UNAVAILABLE. At its end it drops its connections, and leaves the ports open.
class WaitingPorts {
 public:
  WaitingPorts(gateway::Listener& resp, gateway::Listener& http, const gateway::Options& options,
               const std::string& why);
  ~WaitingPorts();

  /// `why` ends the sentence "this node is…" in the errors.
  void explain(const std::string& why);

 private:
  class RefusingBroker;
  class Loop;

  std::shared_ptr<RefusingBroker> broker_;
  std::unique_ptr<Loop> resp_;
  std::unique_ptr<Loop> http_;
};

}  // namespace muster::cli
