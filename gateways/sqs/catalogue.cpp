#include "gateways/sqs/catalogue.hpp"

#include "gateways/sqs/limits.hpp"
#include "gateways/sqs/text.hpp"

namespace muster::sqs {
namespace {

constexpr std::uint32_t scan_page = 1'000;

/// Each step adds a page of the scan to the names.
struct Survey : std::enable_shared_from_this<Survey> {
  std::function<bool(const runtime::QueueInfo&)> wanted;
  std::function<Step(const Names&)> then;
  Names names;

  Step queues(runtime::Cursor cursor) {
    return ask(runtime::Query{runtime::ScanQueues{cursor, scan_page, true}},
               [self = shared_from_this()](runtime::Reply& reply) {
                 const auto& page = expect<runtime::QueuePage>(reply);
                 for (const runtime::QueueInfo& queue : page.queues) {
                   if (self->wanted(queue)) self->names.insert(queue.name);
                 }
                 return page.cursor != 0 ? self->queues(page.cursor) : self->then(self->names);
               });
  }

  Step topics(runtime::Cursor cursor) {
    return ask(runtime::Query{runtime::TopicQuery{runtime::ScanTopics{cursor, scan_page, true}}},
               [self = shared_from_this()](runtime::Reply& reply) {
                 const auto& page =
                     std::get<runtime::TopicPage>(expect<runtime::TopicReply>(reply));
                 self->names.insert(page.topics.begin(), page.topics.end());
                 return page.cursor != 0 ? self->topics(page.cursor) : self->then(self->names);
               });
  }
};

}  // namespace

const runtime::QueueInfo* declared_queue(const runtime::Reply& reply) {
  if (const auto* error = std::get_if<runtime::Error>(&reply)) throw Fault{*error};
  const auto* queue = std::get_if<runtime::QueueInfo>(&reply);
  return queue != nullptr && queue->declared ? queue : nullptr;
}

const runtime::TopicInfo* declared_topic(const runtime::Reply& reply) {
  if (const auto* error = std::get_if<runtime::Error>(&reply)) throw Fault{*error};
  const auto* topic = runtime::topic_reply<runtime::TopicInfo>(reply);
  return topic != nullptr && topic->declared ? topic : nullptr;
}

Step with_queue(std::string name, std::function<Step(const runtime::QueueInfo&)> then) {
  return ask(runtime::Query{runtime::ShowQueue{std::move(name)}},
             [then = std::move(then)](const runtime::Reply& reply) {
               const runtime::QueueInfo* queue = declared_queue(reply);
               if (queue == nullptr) throw no_such_thing();
               return then(*queue);
             });
}

Step with_topic(std::string name, std::function<Step(const runtime::TopicInfo&)> then) {
  return ask(show_topic(std::move(name)), [then = std::move(then)](const runtime::Reply& reply) {
    const runtime::TopicInfo* topic = declared_topic(reply);
    if (topic == nullptr) throw no_such_thing();
    return then(*topic);
  });
}

Step once_delivered(std::string topic, std::string queue, std::function<Step()> then) {
  return ask(show_topic(std::move(topic)),
             [queue = std::move(queue), then = std::move(then)](runtime::Reply& reply) {
               if (std::holds_alternative<runtime::Nothing>(reply)) return then();
               const auto& info = std::get<runtime::TopicInfo>(expect<runtime::TopicReply>(reply));
               for (const runtime::SubscriptionInfo& each : info.subscriptions) {
                 if (each.delivery && each.lag > 0 && (queue.empty() || queue == each.queue))
                   throw Fault{codes::unavailable, "some publications have yet to be delivered"};
               }
               return then();
             });
}

Step with_queue_names(std::function<bool(const runtime::QueueInfo&)> wanted,
                      std::function<Step(const Names&)> then) {
  const auto survey = std::make_shared<Survey>();
  survey->wanted = std::move(wanted);
  survey->then = std::move(then);
  return survey->queues(0);
}

Step with_topic_names(std::function<Step(const Names&)> then) {
  const auto survey = std::make_shared<Survey>();
  survey->then = std::move(then);
  return survey->topics(0);
}

Page page_of(const Call& call, const Names& names, std::size_t size) {
  Page page;
  for (auto name = names.upper_bound(call.input.find("NextToken").value_or(""));
       name != names.end(); ++name) {
    if (!call.covers(*name)) continue;
    if (page.names.size() == size) {
      page.result["NextToken"] = page.names.back();
      break;
    }
    page.names.push_back(*name);
  }
  return page;
}

Step answer_with_urls(const Call& call, const Names& names, const char* key) {
  const auto size = call.input.number("MaxResults", {1, limits::listed_queues});
  Page page = page_of(call, names, size.value_or(limits::listed_queues));
  if (!size) page.result.clear();
  for (const std::string& name : page.names) page.result[key].push_back(call.url_of(name));
  return answer(std::move(page.result));
}

runtime::Label checked_tag(std::string key, std::string value) {
  if (key.empty() || count_characters(key) > 128 || count_characters(value) > 256 ||
      !is_xml_text(key) || !is_xml_text(value)) {
    throw Fault{
        codes::invalid_value,
        "a tag has a key of 1 to 128 characters and a value of up to 256, unlike " + shown(key)};
  }
  return {std::move(key), std::move(value)};
}

Json to_object(const runtime::Labels& labels) {
  Json object = Json::object();
  for (const runtime::Label& label : labels) object[label.name] = label.value;
  return object;
}

}  // namespace muster::sqs
