#pragma once

#include <string>

#include "gateways/server/pipeline.hpp"
#include "protocol/resp/writer.hpp"

namespace muster::resp {

/// The recipient of a RESP connection's answers. Some of those are in no declaration's terms.
class RespFrontend : public gateway::Frontend {
 public:
  virtual protocol::RespWriter writer() = 0;

  static protocol::RespWriter writer_of(const gateway::Responder& response) {
    return static_cast<RespFrontend&>(response.out).writer();
  }

 protected:
  ~RespFrontend() = default;
};

/// The plan for any command: a greeting's own, or else that of its operation.
gateway::Plan plan_command(protocol::Invocation& invocation, const gateway::Host& host);

}  // namespace muster::resp
