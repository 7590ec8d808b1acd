#pragma once

// Most operations go to the broker as they are, and need nothing here. A planner is for one that
// the node answers itself, that takes several rounds, or that needs what the connection knows.

#include <span>

#include "gateways/server/plan.hpp"
#include "protocol/operations/jobs.hpp"

namespace muster::gateway {

/// The plan for a request of any operation that RESP and HTTP share.
Plan plan_operation(protocol::Invocation& invocation, const Host& host);

/// The plan for just what the request's spec submits.
Plan submit(protocol::Invocation& invocation);

using AfterFinishes = std::function<void(Responder&, std::vector<protocol::IdOrRefusal>)>;
/// The plan for many finishes. Unless they are refused as a whole, `after` gets their outcomes.
Plan finish_then(std::vector<runtime::Finish>& finishes, AfterFinishes after);

struct PlannerEntry {
  const protocol::AnySpec* spec;
  Plan (*plan)(protocol::Invocation& invocation, const Host& host);
};

/// `plan` takes the spec's request and the host.
template <const auto& spec, auto plan>
constexpr PlannerEntry planned_by() {
  return {&spec, [](protocol::Invocation& invocation, const Host& host) {
            return plan(spec.request_of(invocation), host);
          }};
}

// Each is in the file of its name.
extern const std::span<const PlannerEntry> job_planners, actor_planners, listing_planners,
    topic_planners, census_planners, cluster_planners;

}  // namespace muster::gateway
