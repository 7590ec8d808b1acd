#pragma once

// Most operations go to the broker as they are, and need nothing here. A handler is for one that
// the node answers itself, that takes several rounds, or that needs what the connection knows.

#include <span>

#include "gateways/server/plan.hpp"

namespace muster::gateway {

/// The plan for a request of any operation that RESP and HTTP share.
Plan plan_operation(protocol::Invocation& invocation, const Host& host);

/// The plan for just what the request's spec submits.
Plan submit(protocol::Invocation& invocation);

struct Handler {
  const protocol::AnySpec* spec;
  Plan (*plan)(protocol::Invocation& invocation, const Host& host);
};

/// `plan` takes the spec's request and the host.
template <const auto& spec, auto plan>
constexpr Handler handle() {
  return {&spec, [](protocol::Invocation& invocation, const Host& host) {
            return plan(spec.request_of(invocation), host);
          }};
}

// Each is in the file of its name.
extern const std::span<const Handler> job_handlers, listing_handlers, topic_handlers,
    census_handlers, cluster_handlers;

}  // namespace muster::gateway
