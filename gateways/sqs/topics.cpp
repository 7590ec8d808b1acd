// SNS's topics, and publishing to them. A message is a record, and its group the record's key.

#include <algorithm>
#include <array>

#include "gateways/sqs/actions.hpp"
#include "gateways/sqs/attributes.hpp"
#include "gateways/sqs/batch.hpp"
#include "gateways/sqs/catalogue.hpp"
#include "gateways/sqs/contents.hpp"
#include "gateways/sqs/limits.hpp"
#include "gateways/sqs/text.hpp"

namespace muster::sqs {
namespace {

using Declaring = runtime::DeclareTopic::Action;

constexpr std::size_t listed_topics = 100;
constexpr std::size_t subject_characters = 100;
constexpr std::string_view by_content = "ContentBasedDeduplication";
/// These are only kept.
constexpr auto topic_notes =
    std::to_array<std::string_view>({"DisplayName", "Policy", "DeliveryPolicy", "KmsMasterKeyId",
                                     "SignatureVersion", "TracingConfig"});

std::string topic_in(const Call& call, const char* name = "TopicArn") {
  return call.named_by("sns", call.input.need(name));
}

void read_topic_attribute(const std::string& name, const std::string& value,
                          runtime::DeclareTopic& declare) {
  const bool is_flag = name == by_content;
  if (!is_flag && std::ranges::count(topic_notes, name) == 0)
    throw Fault{codes::attribute_name, "a topic has no attribute " + shown(name) + " to set"};
  if (!is_xml_text(value)) throw Fault{codes::attribute_value, name + " must be text"};
  if (is_flag ? !read_flag(name, value) : value.empty()) return declare.notes.unset.push_back(name);
  if (is_flag && !is_fifo(declare.topic))
    throw Fault{codes::attribute_name, name + " is only for FIFO topics"};
  declare.notes.set.push_back({name, is_flag ? "true" : value});
}

std::vector<runtime::Label> read_topic_tags(const Call& call) {
  std::vector<runtime::Label> tags;
  for (const auto& [key, value] : call.input.map("Tags"))
    tags.push_back(checked_tag(key, value.text()));
  return tags;
}

Step create_topic(const Call& call) {
  runtime::DeclareTopic declare{.topic = call.input.need("Name"), .tags = {read_topic_tags(call)}};
  bool fifo = false;
  for (const auto& [name, value] : call.input.map("Attributes")) {
    if (name == "FifoTopic") {
      fifo = read_flag(name, value.text());
    } else {
      read_topic_attribute(name, value.text(), declare);
    }
  }
  check_new_name(declare.topic, limits::topic_name_bytes, "FifoTopic", fifo);
  Json result{{"TopicArn", call.arn_of("sns", call.allowed(declare.topic))}};
  return ask_and_answer(on_topic(std::move(declare)), std::move(result));
}

Step delete_topic(const Call& call) {
  const std::string topic = topic_in(call);
  return once_delivered(topic, "", [topic] {
    return ask(on_topic(runtime::DeclareTopic{topic, Declaring::remove}),
               [](const runtime::Reply& reply) {
                 if (!std::holds_alternative<runtime::Nothing>(reply)) check(reply);
                 return answer();
               });
  });
}

Step list_topics(const Call& call) {
  return with_topic_names([&call](const Names& names) {
    Page page = page_of(call, names, listed_topics);
    Json& topics = page.result["Topics"] = Json::array();
    for (const std::string& name : page.names)
      topics.push_back(Json{{"TopicArn", call.arn_of("sns", name)}});
    return answer(std::move(page.result));
  });
}

Step get_topic_attributes(const Call& call) {
  return with_topic(topic_in(call), [&call](const runtime::TopicInfo& topic) {
    const auto confirmed = std::ranges::count_if(topic.subscriptions, [&call](const auto& each) {
      return each.delivery && call.covers(each.queue);
    });
    Json all{{"TopicArn", call.arn_of("sns", topic.name)},
             {"Owner", account},
             {"DisplayName", ""},
             {"SubscriptionsConfirmed", std::to_string(confirmed)},
             {"SubscriptionsPending", "0"},
             {"SubscriptionsDeleted", "0"}};
    if (is_fifo(topic.name)) {
      all["FifoTopic"] = "true";
      all[std::string{by_content}] = "false";
    }
    for (const runtime::Label& note : topic.declared->notes)
      all[note.name] = call.concealed(note.value);
    return answer({{"Attributes", std::move(all)}});
  });
}

Step set_topic_attributes(const Call& call) {
  runtime::DeclareTopic declare{topic_in(call), Declaring::amend};
  read_topic_attribute(call.input.need("AttributeName"),
                       call.input.find("AttributeValue").value_or(""), declare);
  return ask_and_answer(on_topic(std::move(declare)));
}

Step retag_topic(const Call& call, runtime::Relabel tags) {
  return ask_and_answer(on_topic(runtime::DeclareTopic{
                            topic_in(call, "ResourceArn"), Declaring::amend, {}, std::move(tags)}),
                        Json::object());
}

Step tag_topic(const Call& call) { return retag_topic(call, {read_topic_tags(call)}); }
Step untag_topic(const Call& call) {
  return retag_topic(call, {.unset = call.input.texts("TagKeys")});
}

Step list_topic_tags(const Call& call) {
  return with_topic(topic_in(call, "ResourceArn"), [](const runtime::TopicInfo& topic) {
    Json tags = Json::array();
    for (const runtime::Label& tag : topic.declared->tags)
      tags.push_back(Json{{"Key", tag.name}, {"Value", tag.value}});
    return answer({{"Tags", std::move(tags)}});
  });
}

/// A structured message has a text for each protocol, and only that for queues is of use.
std::string read_publication_body(const Input& input) {
  std::string body = input.need("Message");
  const std::string structure = input.find("MessageStructure").value_or("");
  if (structure.empty()) return body;
  if (structure != "json") throw Fault{codes::invalid_value, "MessageStructure must be json"};
  const Json document = read_document("Message", body);
  const Input texts{document, false};
  return texts.find("sqs").value_or(texts.need("default"));
}

Entry read_publication(const Call& call, const runtime::TopicInfo& topic, const Input& input) {
  runtime::AddRecord record{topic.name, read_publication_body(input)};
  runtime::Message& message = record.message.edit() =
      read_message(call, input, record.body, topic.name);
  const std::size_t bytes = message.bytes;
  message.subject = input.find("Subject").value_or("");
  if (count_characters(message.subject) > subject_characters || !is_xml_text(message.subject))
    throw Fault{codes::invalid_value, "a Subject is text of up to 100 characters"};
  if (is_fifo(topic.name) && message.dedup.empty()) {
    if (find_label(topic.declared->notes, by_content).empty()) {
      throw Fault{codes::invalid_value,
                  "the topic needs ContentBasedDeduplication, or each message a "
                  "MessageDeduplicationId"};
    }
    message.dedup = std::exchange(message.digest, {});
  }
  record.key = message.group;
  // The topic's DEDUP names outlive its deletion.
  if (!message.dedup.empty())
    record.dedup = std::to_string(topic.declared->id) + ' ' + message.dedup;
  return {
      on_topic(std::move(record)),
      [id = topic.declared->id, fifo = is_fifo(topic.name)](runtime::Reply& reply) {
        const auto& added = std::get<runtime::RecordAdded>(expect<runtime::TopicReply>(reply));
        Json result{{"MessageId", runtime::record_message_id(id, added.partition, added.offset)}};
        if (fifo) result["SequenceNumber"] = runtime::sequence_number(added.offset);
        return result;
      },
      bytes};
}

Step publish(const Call& call) {
  if (call.input.find("PhoneNumber"))
    throw Fault{codes::invalid_value, "Muster delivers only to queues, and sends no SMS"};
  const char* target = call.input.find("TargetArn") ? "TargetArn" : "TopicArn";
  return with_topic(topic_in(call, target), [&call](const runtime::TopicInfo& topic) {
    Entry entry = read_publication(call, topic, call.input);
    if (entry.bytes <= limits::publish_bytes) return run_one(std::move(entry));
    throw Fault{codes::invalid_value, "the message has " + std::to_string(entry.bytes) +
                                          " bytes; the limit is " +
                                          std::to_string(limits::publish_bytes)};
  });
}

Step publish_batch(const Call& call) {
  return with_topic(topic_in(call), [&call](const runtime::TopicInfo& topic) {
    return run_batch(
        call, call.input.list("PublishBatchRequestEntries"),
        [&](const Input& input) { return read_publication(call, topic, input); },
        limits::publish_bytes);
  });
}

}  // namespace

std::span<const Action> topic_actions() {
  static constexpr auto actions = std::to_array<Action>({
      {"Publish", For::senders, publish},
      {"PublishBatch", For::senders, publish_batch},
      {"CreateTopic", For::admin, create_topic},
      {"DeleteTopic", For::admin, delete_topic},
      {"ListTopics", For::everyone, list_topics},
      {"GetTopicAttributes", For::everyone, get_topic_attributes},
      {"SetTopicAttributes", For::admin, set_topic_attributes},
      {"TagResource", For::admin, tag_topic},
      {"UntagResource", For::admin, untag_topic},
      {"ListTagsForResource", For::everyone, list_topic_tags},
  });
  return actions;
}

}  // namespace muster::sqs
