// SNS's subscriptions of queues. The ARN of one is its topic's, a colon, and its queue's name.

#include <algorithm>
#include <array>

#include "gateways/sqs/actions.hpp"
#include "gateways/sqs/attributes.hpp"
#include "gateways/sqs/catalogue.hpp"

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
const runtime::Delivery* delivery_to(const runtime::TopicInfo& topic, const std::string& queue) {
  const auto found =
      std::ranges::find(topic.subscriptions, queue, &runtime::SubscriptionInfo::queue);
  return found != topic.subscriptions.end() && found->delivery ? &*found->delivery : nullptr;
}

Step with_subscription(const Call& call,
                       std::function<Step(const SubscriptionName&, runtime::Delivery)> then) {
  const SubscriptionName name = subscription_in(call);
  return with_topic(name.topic, [name, then = std::move(then)](const runtime::TopicInfo& topic) {
    if (const runtime::Delivery* delivery = delivery_to(topic, name.queue))
      return then(name, *delivery);
    throw Fault{codes::not_found, "Subscription does not exist"};
  });
}

/// A filter that was taken and ignored would deliver what its subscriber must not get.
bool reads_as_enveloped(const std::string& name, const std::string& value) {
  if (name == "RawMessageDelivery") return !read_flag(name, value);
  throw Fault{codes::attribute_name,
              "Muster's subscriptions have only RawMessageDelivery, and no " + shown(name)};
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
  const SubscriptionName name{call.named_by("sns", call.input.need("TopicArn")),
                              call.named_by("sqs", call.input.need("Endpoint"))};
  if (is_fifo(name.queue) && !is_fifo(name.topic))
    throw Fault{codes::invalid_value, "a FIFO queue can subscribe only to a FIFO topic"};
  std::optional<bool> enveloped;
  for (const auto& [key, value] : call.input.map("Attributes"))
    enveloped = reads_as_enveloped(key, value.text());

  const auto in_topic = [&call, name, enveloped](const runtime::TopicInfo& topic) {
    const std::string arn = call.arn_of("sns", name.topic);
    Json result{{"SubscriptionArn", arn + ':' + name.queue}};
    if (const runtime::Delivery* known = delivery_to(topic, name.queue)) {
      if (enveloped.value_or(known->enveloped) == known->enveloped)
        return answer(std::move(result));
      throw Fault{codes::exists, "the subscription exists, with other attributes"};
    }
    return ask_and_answer(
        on_topic(runtime::Subscribe{name.topic, name.queue, false,
                                    runtime::Delivery{enveloped.value_or(true), arn}}),
        std::move(result));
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

Step get_subscription_attributes(const Call& call) {
  return with_subscription(
      call, [&call](const SubscriptionName& name, const runtime::Delivery& delivery) {
        Json all = describe_subscription(call, name);
        all["RawMessageDelivery"] = delivery.enveloped ? "false" : "true";
        all["PendingConfirmation"] = "false";
        all["ConfirmationWasAuthenticated"] = "true";
        return answer({{"Attributes", std::move(all)}});
      });
}

Step set_subscription_attributes(const Call& call) {
  const bool enveloped = reads_as_enveloped(call.input.need("AttributeName"),
                                            call.input.find("AttributeValue").value_or(""));
  return with_subscription(
      call, [enveloped](const SubscriptionName& name, runtime::Delivery delivery) {
        delivery.enveloped = enveloped;
        return ask_and_answer(
            on_topic(runtime::Subscribe{name.topic, name.queue, false, std::move(delivery)}));
      });
}

void add_subscriptions(const Call& call, const runtime::TopicInfo& topic, Json& list) {
  for (const runtime::SubscriptionInfo& each : topic.subscriptions) {
    if (each.delivery && call.covers(each.queue))
      list.push_back(describe_subscription(call, {topic.name, each.queue}));
  }
}

Step list_subscriptions_by_topic(const Call& call) {
  return with_topic(call.named_by("sns", call.input.need("TopicArn")),
                    [&call](const runtime::TopicInfo& topic) {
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
    for (const std::string& name : page.names)
      step.operations.emplace_back(
          runtime::Query{runtime::TopicQuery{runtime::ShowTopic{name, false}}});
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
      {"Unsubscribe", For::admin, unsubscribe},
      {"GetSubscriptionAttributes", For::readers, get_subscription_attributes},
      {"SetSubscriptionAttributes", For::admin, set_subscription_attributes},
      {"ListSubscriptionsByTopic", For::readers, list_subscriptions_by_topic},
      {"ListSubscriptions", For::readers, list_subscriptions},
  });
  return actions;
}

}  // namespace muster::sqs
