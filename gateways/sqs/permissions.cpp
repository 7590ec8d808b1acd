// Statements in a queue's or a topic's Policy, which is kept for the tools that manage it, and
// grants nothing.

#include <algorithm>
#include <array>

#include "gateways/sqs/actions.hpp"
#include "gateways/sqs/attributes.hpp"
#include "gateways/sqs/catalogue.hpp"
#include "gateways/sqs/limits.hpp"
#include "gateways/sqs/sns/topic_attributes.hpp"
#include "gateways/sqs/text.hpp"

namespace muster::sqs {
namespace {

/// Adds the statement under the call's `Label`; or, if it is null, removes the one that is there.
runtime::Relabel edit_policy(const Call& call, std::string_view text, Json statement) {
  const std::string label = call.input.need("Label");
  if (!is_word(label, limits::name_bytes))
    throw Fault{codes::invalid_value,
                "a Label has up to 80 letters, digits, hyphens and underscores"};
  Json policy = text.empty() ? Json{{"Version", "2008-10-17"}} : read_document("Policy", text);
  Json& statements = policy["Statement"];
  if (!statements.is_array())
    statements = statements.is_null() ? Json::array() : Json::array({statements});
  const auto known = std::find_if(statements.begin(), statements.end(), [&](const Json& each) {
    return each.contains("Sid") && each.at("Sid") == label;
  });
  if ((known == statements.end()) == statement.is_null()) {
    throw Fault{codes::invalid_value, "the Policy has " +
                                          std::string{statement.is_null() ? "no" : "already a"} +
                                          " statement " + shown(label)};
  }
  if (statement.is_null()) {
    statements.erase(known);
  } else {
    statement["Sid"] = label;
    statements.push_back(std::move(statement));
  }
  if (statements.empty()) return {.unset = {"Policy"}};
  return {.set = {{"Policy", policy.dump()}}};
}

Step edit_queue_policy(const Call& call, const runtime::QueueInfo& queue, Json statement) {
  const std::string_view policy = find_label(queue.declared->notes, "Policy");
  runtime::AmendQueue amend{{.notes = edit_policy(call, policy, std::move(statement))},
                            queue.declared->version};
  return ask(on_queue(queue.name, std::move(amend)), [](const runtime::Reply& reply) {
    refuse_as(reply, runtime::ErrorCode::conflict,
              codes::unavailable);  // So the client repeats it.
    check(reply);
    return answer();
  });
}

/// Each item between `before` and `after`. A policy has a list of one as that item.
Json spell_each(const std::vector<std::string>& items, const char* name, const char* before,
                const char* after) {
  if (items.empty())
    throw Fault{codes::missing,
                "The request must contain the parameter " + std::string{name} + '.'};
  Json list = Json::array();
  for (const std::string& item : items) {
    if (!is_word(item, limits::name_bytes, "*"))
      throw Fault{codes::invalid_value, name + (" cannot have " + shown(item))};
    list.push_back(before + item + after);
  }
  return list.size() == 1 ? list.front() : list;
}

/// `service` is "SQS:" or "SNS:".
Json read_statement(const Call& call, const char* service, const std::string& resource) {
  Json statement{{"Effect", "Allow"}, {"Resource", resource}};
  statement["Principal"]["AWS"] = spell_each(call.input.texts("AWSAccountIds", "AWSAccountId"),
                                             "AWSAccountIds", "arn:aws:iam::", ":root");
  statement["Action"] =
      spell_each(call.input.texts("Actions", "ActionName"), "Actions", service, "");
  return statement;
}

template <bool adds>
Step permit_on_queue(const Call& call) {
  return with_queue(call.queue(), [&call](const runtime::QueueInfo& queue) {
    return edit_queue_policy(
        call, queue, adds ? read_statement(call, "SQS:", call.arn_of("sqs", queue.name)) : Json{});
  });
}

template <bool adds>
Step permit_on_topic(const Call& call) {
  return with_topic(topic_in(call), [&call](const runtime::TopicInfo& topic) {
    Json statement = adds ? read_statement(call, "SNS:", call.arn_of("sns", topic.name)) : Json{};
    return ask_and_answer(on_topic(
        runtime::DeclareTopic{topic.name, runtime::DeclareTopic::Action::amend,
                              edit_policy(call, policy_of(call, topic), std::move(statement))}));
  });
}

}  // namespace

std::span<const Action> queue_permission_actions() {
  static constexpr auto actions = std::to_array<Action>({
      {"AddPermission", For::admin, permit_on_queue<true>},
      {"RemovePermission", For::admin, permit_on_queue<false>},
  });
  return actions;
}

std::span<const Action> topic_permission_actions() {
  static constexpr auto actions = std::to_array<Action>({
      {"AddPermission", For::admin, permit_on_topic<true>},
      {"RemovePermission", For::admin, permit_on_topic<false>},
  });
  return actions;
}

}  // namespace muster::sqs
