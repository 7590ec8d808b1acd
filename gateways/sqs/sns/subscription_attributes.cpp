#include "gateways/sqs/sns/subscription_attributes.hpp"

#include "gateways/sqs/attributes.hpp"
#include "gateways/sqs/text.hpp"
#include "runtime/model/filter/filter.hpp"

namespace muster::sqs {
namespace {

constexpr const char* scope_attribute = "FilterPolicyScope";

/// Empty for a policy that takes everything.
std::string filter_of(const std::string& policy, bool on_body) {
  const std::size_t start = policy.find_first_not_of(" \t\r\n");
  if (start == std::string::npos) return {};
  if (policy[start] != '{')
    throw Fault{codes::attribute_value, "FilterPolicy must be a JSON object"};
  std::string filter = (on_body ? "body " : "attributes ") + policy.substr(start);
  if (auto parsed = runtime::Filter::parse(filter); !parsed)
    throw Fault{codes::attribute_value, "FilterPolicy: " + parsed.error().message};
  return policy.find('"') != std::string::npos ? filter : "";
}

std::string dead_letter_queue_in(const Call& call, const std::string& queue,
                                 const std::string& value) {
  const Json policy = read_document("RedrivePolicy", value);
  std::string target = call.named_by("sqs", Input{policy, false}.need("deadLetterTargetArn"));
  if (is_fifo(target) == is_fifo(queue)) return target;
  throw Fault{codes::attribute_value,
              "the queue of RedrivePolicy must be FIFO if, and only if, the subscribed one is"};
}

void change_delivery(const Call& call, const std::string& name, const std::string& value,
                     runtime::Subscribe& subscribe) {
  runtime::Delivery& delivery = subscribe.delivery.edit();
  if (name == "RawMessageDelivery") {
    delivery.enveloped = !read_flag(name, value);
    return;
  }
  if (name == "RedrivePolicy") {
    delivery.dead_letters = {};
    if (!value.empty()) delivery.dead_letters = dead_letter_queue_in(call, subscribe.queue, value);
  } else if (name == "DeliveryPolicy") {
    if (!value.empty()) read_document(name, value);
  } else if (name == "ReplayPolicy" && !value.empty()) {
    throw Fault{codes::attribute_name,
                "a replay is TSUBSCRIBE with FROM EARLIEST, not ReplayPolicy"};
  } else if (name != "SubscriptionRoleArn" && name != "ReplayPolicy" && name != scope_attribute) {
    throw Fault{codes::attribute_name,
                "a subscription has no attribute " + shown(name) + " to set"};
  }
  const runtime::Relabel change =
      value.empty() ? runtime::Relabel{.unset = {name}} : runtime::Relabel{{{name, value}}};
  if (const auto refusal = relabel(delivery.notes.edit(), change)) throw Fault{*refusal};
  if (delivery.notes->empty()) delivery.notes = {};
}

}  // namespace

AttributeValues attributes_of(const runtime::SubscriptionInfo& subscription) {
  AttributeValues all{{"RawMessageDelivery", subscription.delivery->enveloped ? "false" : "true"}};
  for (const runtime::Label& note : *subscription.delivery->notes) all[note.name] = note.value;
  all.erase(scope_attribute);
  const std::string& filter = *subscription.filter;
  if (filter.empty()) return all;
  // An expression, which TSUBSCRIBE may have set, is no policy.
  const std::size_t brace = filter.find('{');
  const std::string scope = filter.substr(0, brace);
  if (brace == std::string::npos || (brace > 0 && scope != "body " && scope != "attributes "))
    return all;
  all["FilterPolicy"] = filter.substr(brace);
  all[scope_attribute] = scope == "attributes " ? "MessageAttributes" : "MessageBody";
  return all;
}

runtime::Subscribe amended(const Call& call, const std::string& topic,
                           const runtime::SubscriptionInfo& present,
                           const AttributeValues& changes) {
  runtime::Subscribe subscribe{topic, present.queue, false, present.delivery};
  if (!present.delivery) subscribe.delivery = runtime::Delivery{true, call.arn_of("sns", topic)};
  // A scope that is set before its policy is only a note.
  AttributeValues filtering = attributes_of(present);
  filtering.emplace(scope_attribute, find_label(*present.delivery->notes, scope_attribute));
  for (const auto& [name, value] : changes) {
    if (!is_xml_text(value)) throw Fault{codes::attribute_value, shown(name) + " must be text"};
    if (name != "FilterPolicy") change_delivery(call, name, value, subscribe);
    filtering[name] = value;
  }
  const std::string& scope = filtering[scope_attribute];
  const bool on_body =
      !scope.empty() && read_choice(scope_attribute, scope, "MessageAttributes", "MessageBody");
  if (const auto policy = filtering.find("FilterPolicy"); policy != filtering.end()) {
    if (std::string filter = filter_of(policy->second, on_body); filter != *present.filter)
      subscribe.filter = std::move(filter);
  }
  return subscribe;
}

}  // namespace muster::sqs
