// The planner for asking an actor.

#include "protocol/operations/actors.hpp"

#include <array>

#include "gateways/planners/planners.hpp"

namespace muster::gateway {
namespace {

/// Once the message is in, a refusal would invite the client to send it again. So however the wait
/// ends, the answer has the message's id.
Respond answer_ask(const runtime::JobId& message) {
  return [message](Responder& response) {
    protocol::ActorAnswer answer{message};
    if (auto* ended = std::get_if<runtime::JobInfo>(&response.replies.front()))
      answer = {message, ended->status, std::move(ended->result), std::move(ended->error)};
    response.reply(protocol::ask_actor, std::move(answer));
  };
}

Plan plan_ask(protocol::AskActor& request, const Host& /*host*/) {
  return ask(protocol::to_operation(std::move(request.add)),
             [wait = request.wait](Responder& response) {
               const auto* added = response.expect<runtime::Added>();
               if (added == nullptr) return;
               response.follow_with.emplace_back(runtime::AwaitJob{added->id, wait});
               response.then = answer_ask(added->id);
             });
}

constexpr std::array for_actors{planned_by<protocol::ask_actor, plan_ask>()};

}  // namespace

constexpr std::span<const PlannerEntry> actor_planners = for_actors;

}  // namespace muster::gateway
