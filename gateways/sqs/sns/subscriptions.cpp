// SNS's subscriptions of queues. The ARN of one is its topic's, a colon, and its queue's name.

#include <algorithm>
#include <array>

#include "gateways/sqs/actions.hpp"
#include "gateways/sqs/catalogue.hpp"
#include "gateways/sqs/sns/subscription_attributes.hpp"

namespace muster::sqs {
namespace {

constexpr std::size_t topics_per_listing = 100;

struct SubscriptionName {
  std::string topic;
  std::string queue;
};

SubscriptionName subscription_in(const Call& call) {
  const std::string arn = call.input.need("SubscriptionArn");
  const std::size_t colon = arn.rfind(':');
  return {call.named_by("sns", arn.substr(0, colon)), call.allowed(arn.substr(colon + 1))};
}

/// Null for a subscription that was not made through this API, too.
const runtime::SubscriptionInfo* subscription_of(const runtime::TopicInfo& topic,
                                                 const std::string& queue) {
  const auto found =
      std::ranges::find(topic.subscriptions, queue, &runtime::SubscriptionInfo::queue);
  return found != topic.subscriptions.end() && found->delivery ? &*found : nullptr;
}

Step with_subscription(
    const Call& call,
    std::function<Step(const SubscriptionName&, const runtime::SubscriptionInfo&)> then) {
  const SubscriptionName name = subscription_in(call);
  return with_topic(name.topic, [name, then = std::move(then)](const runtime::TopicInfo& topic) {
    if (const auto* subscription = subscription_of(topic, name.queue))
      return then(name, *subscription);
    throw Fault{codes::not_found, "Subscription does not exist"};
  });
}

/// Whether `subscribe` would leave it as it is, whatever the layout of its policies.
bool is_same(const runtime::SubscriptionInfo& known, const runtime::Subscribe& subscribe) {
  const auto meaning = [](const runtime::SubscriptionInfo& subscription) {
    Json all;
    for (const auto& [name, value] : attributes_of(subscription))
      all[name] = name.ends_with("Policy") ? Json::parse(value, nullptr, false) : Json(value);
    return all;
  };
  return meaning(known) == meaning({.delivery = subscribe.delivery,
                                    .filter = subscribe.filter ? subscribe.filter : known.filter});
}

Json describe_subscription(const Call& call, const SubscriptionName& name) {
  const std::string topic = call.arn_of("sns", name.topic);
  return {{"SubscriptionArn", topic + ':' + name.queue},
          {"TopicArn", topic},
          {"Protocol", "sqs"},
          {"Endpoint", call.arn_of("sqs", name.queue)},
          {"Owner", account}};
}

Step subscribe(const Call& call) {
  if (const std::string protocol = call.input.need("Protocol"); protocol != "sqs")
    throw Fault{codes::invalid_value, "Muster's only Protocol is sqs, not " + shown(protocol)};
  const SubscriptionName name{topic_in(call), call.named_by("sqs", call.input.need("Endpoint"))};
  if (is_fifo(name.queue) && !is_fifo(name.topic))
    throw Fault{codes::invalid_value, "a FIFO queue can subscribe only to a FIFO topic"};
  AttributeValues given;
  for (const auto& [key, value] : call.input.map("Attributes")) given[key] = value.text();

  const auto in_topic = [&call, name, given](const runtime::TopicInfo& topic) {
    Json result{{"SubscriptionArn", call.arn_of("sns", name.topic) + ':' + name.queue}};
    const auto* known = subscription_of(topic, name.queue);
    runtime::Subscribe command = amended(
        call, name.topic, known != nullptr ? *known : runtime::SubscriptionInfo{name.queue}, given);
    if (known == nullptr) return ask_and_answer(on_topic(std::move(command)), std::move(result));
    if (is_same(*known, command)) return answer(std::move(result));
    throw Fault{codes::exists, "the subscription exists, with other attributes"};
  };
  return with_queue(name.queue, [name, in_topic](const runtime::QueueInfo&) {
    return with_topic(name.topic, in_topic);
  });
}

Step unsubscribe(const Call& call) {
  const SubscriptionName name = subscription_in(call);
  return once_delivered(name.topic, name.queue, [name] {
    return ask_and_answer(on_topic(runtime::Unsubscribe{name.topic, name.queue}));
  });
}

Step confirm_subscription(const Call& call) {
  return with_topic(topic_in(call), [](const runtime::TopicInfo&) -> Step {
    throw Fault{codes::invalid_value,
                "no Token is valid: a queue's subscription needs no confirmation"};
  });
}

Step get_subscription_attributes(const Call& call) {
  return with_subscription(
      call, [&call](const SubscriptionName& name, const runtime::SubscriptionInfo& subscription) {
        Json all = describe_subscription(call, name);
        for (const auto& [key, value] : attributes_of(subscription))
          all[key] = key == "FilterPolicy" ? value : call.concealed(value);
        all["PendingConfirmation"] = "false";
        all["ConfirmationWasAuthenticated"] = "true";
        all["SubscriptionPrincipal"] = std::string{"arn:aws:iam::"}.append(account) + ":root";
        return answer({{"Attributes", std::move(all)}});
      });
}

Step set_subscription_attributes(const Call& call) {
  const AttributeValues change{
      {call.input.need("AttributeName"), call.input.find("AttributeValue").value_or("")}};
  return with_subscription(
      call, [&call, change](const SubscriptionName& name, const runtime::SubscriptionInfo& known) {
        return ask_and_answer(on_topic(amended(call, name.topic, known, change)));
      });
}

void add_subscriptions(const Call& call, const runtime::TopicInfo& topic, Json& list) {
  for (const runtime::SubscriptionInfo& each : topic.subscriptions) {
    if (each.delivery && call.covers(each.queue))
      list.push_back(describe_subscription(call, {topic.name, each.queue}));
  }
}

Step list_subscriptions_by_topic(const Call& call) {
  return with_topic(topic_in(call), [&call](const runtime::TopicInfo& topic) {
    Step step = answer({{"Subscriptions", Json::array()}});
    add_subscriptions(call, topic, step.result["Subscriptions"]);
    return step;
  });
}

Step list_subscriptions(const Call& call) {
  return with_topic_names([&call](const Names& names) {
    Page page = page_of(call, names, topics_per_listing);
    page.result["Subscriptions"] = Json::array();
    Step step = answer(std::move(page.result));
    for (const std::string& name : page.names) step.operations.push_back(show_topic(name));
    step.then = [&call, result = step.result](std::span<runtime::Reply> replies) mutable {
      for (runtime::Reply& reply : replies) {
        add_subscriptions(call, std::get<runtime::TopicInfo>(expect<runtime::TopicReply>(reply)),
                          result["Subscriptions"]);
      }
      return answer(std::move(result));
    };
    return step;
  });
}

}  // namespace

std::span<const Action> subscription_actions() {
  static constexpr auto actions = std::to_array<Action>({
      {"Subscribe", For::admin, subscribe},
      {"ConfirmSubscription", For::admin, confirm_subscription},
      {"Unsubscribe", For::admin, unsubscribe},
      {"GetSubscriptionAttributes", For::readers, get_subscription_attributes},
      {"SetSubscriptionAttributes", For::admin, set_subscription_attributes},
      {"ListSubscriptionsByTopic", For::readers, list_subscriptions_by_topic},
      {"ListSubscriptions", For::readers, list_subscriptions},
  });
  return actions;
}

}  // namespace muster::sqs
