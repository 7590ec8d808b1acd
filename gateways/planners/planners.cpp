#include "gateways/planners/planners.hpp"

#include <unordered_map>

namespace muster::gateway {

Plan plan_operation(protocol::Invocation& invocation, const Host& host) {
  static const auto planners = [] {
    std::unordered_map<const protocol::AnySpec*, decltype(PlannerEntry::plan)> all;
    for (const auto entries : {job_planners, actor_planners, listing_planners, topic_planners,
                               census_planners, cluster_planners}) {
      for (const PlannerEntry& entry : entries) all.emplace(entry.spec, entry.plan);
    }
    return all;
  }();
  const auto found = planners.find(&invocation.spec);
  Plan plan = found != planners.end() ? found->second(invocation, host) : submit(invocation);
  if (invocation.spec.runs_alone) plan.later = Plan::Later::wait;
  return plan;
}

Plan submit(protocol::Invocation& invocation) {
  protocol::Submission submission = invocation.submit();
  if (auto* operation = std::get_if<runtime::Operation>(&submission))
    return ask(std::move(*operation));
  auto& known = std::get<runtime::Reply>(submission);
  const bool is_refusal = std::holds_alternative<runtime::Error>(known);
  Plan plan = settled([reply = std::move(known)](Responder& response) mutable {
    response.invocation->answer(reply, response.out);
  });
  plan.is_refusal = is_refusal;
  return plan;
}

}  // namespace muster::gateway
