#pragma once

#include "gateways/server/pipeline.hpp"
#include "protocol/resp/writer.hpp"

namespace muster::resp {

/// The recipient of a RESP connection's answers. Some of those are in no declaration's terms.
class RespFrontend : public gateway::Frontend {
 public:
  virtual protocol::RespWriter writer() = 0;

 protected:
  ~RespFrontend() = default;
};

inline protocol::RespWriter writer_of(const gateway::Responder& response) {
  return static_cast<RespFrontend&>(response.out).writer();
}

/// The plan for a command of protocol/operations/connection.hpp, and nothing for any other.
std::optional<gateway::Plan> plan_greeting(protocol::Invocation& invocation,
                                           const gateway::Host& host);

/// If the plan is that of a scan with BUSYLOOP, has it go on from page to page.
void extend_busy_scan(protocol::Invocation& invocation, gateway::Plan& plan);

}  // namespace muster::resp
