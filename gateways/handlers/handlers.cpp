#include "gateways/handlers/handlers.hpp"

#include <unordered_map>

namespace muster::gateway {

Plan plan_operation(protocol::Invocation& invocation, const Host& host) {
  static const auto planners = [] {
    std::unordered_map<const protocol::AnySpec*, decltype(Handler::plan)> all;
    for (const auto handlers :
         {job_handlers, listing_handlers, topic_handlers, census_handlers, cluster_handlers}) {
      for (const Handler& handler : handlers) all.emplace(handler.spec, handler.plan);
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
  return answer(
      [reply = std::get<runtime::Reply>(std::move(submission))](Response& response) mutable {
        response.invocation->answer(reply, response.out);
      });
}

}  // namespace muster::gateway
