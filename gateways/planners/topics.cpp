// Planners for topics.

#include "protocol/operations/topics.hpp"

#include <array>

#include "gateways/planners/planners.hpp"

namespace muster::gateway {
namespace {

runtime::PollGroup& poll_of(runtime::Operation& operation) {
  return std::get<runtime::PollGroup>(std::get<runtime::TopicFetch>(operation));
}

/// A poll goes on from where the connection's last one for that member ended.
Plan plan_poll(protocol::PollAsMember& request, const Host& /*host*/) {
  Plan plan = ask(protocol::to_operation(request.poll), [](Responder& response) {
    auto* records = response.expect<runtime::Records>();
    if (records == nullptr) return;
    const auto& asked = protocol::poll_group.request_of(*response.invocation);
    response.client.polls.remember(asked.poll.join, records->progress);
    response.reply(protocol::poll_group, std::move(*records));
  });
  if (request.rewind) {
    plan.prepare = [](Client& client, runtime::Operation& next) {
      client.polls.remember(poll_of(next).join, {});
    };
  } else {
    plan.prepare = [](Client& client, runtime::Operation& next) {
      poll_of(next).progress = client.polls.recall(poll_of(next).join);
    };
  }
  return plan;
}

Plan plan_topic_report(runtime::ShowTopic& show, const Host& /*host*/) {
  return ask(protocol::to_operation(show), [](Responder& response) {
    if (auto* topic = response.expect<runtime::TopicInfo>())
      response.reply(protocol::get_topic, protocol::report_of(std::move(*topic)));
  });
}

constexpr std::array for_topics{planned_by<protocol::poll_group, plan_poll>(),
                                planned_by<protocol::get_topic, plan_topic_report>()};

}  // namespace

constexpr std::span<const PlannerEntry> topic_planners = for_topics;

}  // namespace muster::gateway
