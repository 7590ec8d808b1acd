// SNS's topics, and publishing to them. A message is a record, and its group the record's key.

#include <algorithm>
#include <array>

#include "gateways/sqs/actions.hpp"
#include "gateways/sqs/attributes.hpp"
#include "gateways/sqs/batch.hpp"
#include "gateways/sqs/catalogue.hpp"
#include "gateways/sqs/contents.hpp"
#include "gateways/sqs/limits.hpp"
#include "gateways/sqs/sns/topic_attributes.hpp"
#include "gateways/sqs/text.hpp"
#include "runtime/model/text.hpp"

namespace muster::sqs {
namespace {

using Declaring = runtime::DeclareTopic::Action;

constexpr std::size_t listed_topics = 100;
constexpr std::size_t subject_characters = 100;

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
  if (const auto policy = call.input.find("DataProtectionPolicy"))
    read_topic_attribute("DataProtectionPolicy", *policy, declare);
  return ask(show_topic(declare.topic), [declare, result](const runtime::Reply& reply) {
    const runtime::TopicInfo* known = declared_topic(reply);
    for (const runtime::Label& tag : declare.tags.set) {
      if (known != nullptr && std::ranges::count(known->declared->tags, tag) == 0)
        throw Fault{codes::exists, "the topic exists, with other tags"};
    }
    return ask_and_answer(on_topic(declare), result);
  });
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
    return answer({{"Attributes", describe_topic(call, topic)}});
  });
}

Step set_topic_attributes(const Call& call) {
  runtime::DeclareTopic declare{topic_in(call), Declaring::amend};
  read_topic_attribute(call.input.need("AttributeName"),
                       call.input.find("AttributeValue").value_or(""), declare);
  return ask_and_answer(on_topic(std::move(declare)));
}

Step put_protection_policy(const Call& call) {
  runtime::DeclareTopic declare{topic_in(call, "ResourceArn"), Declaring::amend};
  read_topic_attribute("DataProtectionPolicy", call.input.find("DataProtectionPolicy").value_or(""),
                       declare);
  return ask_and_answer(on_topic(std::move(declare)));
}

Step get_protection_policy(const Call& call) {
  return with_topic(topic_in(call, "ResourceArn"), [&call](const runtime::TopicInfo& topic) {
    const std::string policy{find_label(topic.declared->notes, "DataProtectionPolicy")};
    return answer(policy.empty() ? Json::object()
                                 : Json{{"DataProtectionPolicy", call.concealed(policy)}});
  });
}

/// The actions on tags have a code of their own for it.
Fault no_topic_to_tag() { return {codes::no_resource, "the topic does not exist"}; }

Step retag_topic(const Call& call, runtime::Relabel tags) {
  return ask(on_topic(runtime::DeclareTopic{
                 topic_in(call, "ResourceArn"), Declaring::amend, {}, std::move(tags)}),
             [](const runtime::Reply& reply) {
               if (std::holds_alternative<runtime::Nothing>(reply)) throw no_topic_to_tag();
               refuse_as(reply, runtime::ErrorCode::too_big, codes::many_tags);
               check(reply);
               return answer(Json::object());
             });
}

Step tag_topic(const Call& call) { return retag_topic(call, {read_topic_tags(call)}); }
Step untag_topic(const Call& call) {
  return retag_topic(call, {.unset = call.input.texts("TagKeys")});
}

Step list_topic_tags(const Call& call) {
  return ask(show_topic(topic_in(call, "ResourceArn")), [](const runtime::Reply& reply) {
    const runtime::TopicInfo* topic = declared_topic(reply);
    if (topic == nullptr) throw no_topic_to_tag();
    Json tags = Json::array();
    for (const runtime::Label& tag : topic->declared->tags)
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
  const auto subject = input.find("Subject");
  message.subject = subject.value_or("");
  if (subject == "" || count_characters(message.subject) > subject_characters ||
      !is_xml_text(message.subject))
    throw Fault{codes::invalid_value, "a Subject is text of 1 to 100 characters"};
  if (is_fifo(topic.name) && message.dedup.empty()) {
    if (find_label(topic.declared->notes, "ContentBasedDeduplication").empty()) {
      throw Fault{codes::invalid_value,
                  "the topic needs ContentBasedDeduplication, or each message a "
                  "MessageDeduplicationId"};
    }
    message.dedup = std::exchange(message.digest, {});
  }
  record.key = message.group;
  // The topic's DEDUP names outlive its deletion.
  if (!message.dedup.empty()) {
    const bool by_group = runtime::equal_ignoring_case(
        find_label(topic.declared->notes, "FifoThroughputScope"), "MessageGroup");
    record.dedup = std::to_string(topic.declared->id) + ' ' +
                   (by_group ? message.group + ' ' : "") + message.dedup;
  }
  return {
      on_topic(std::move(record)),
      [ids = runtime::TopicDeclaration{.id = topic.declared->id,
                                       .strict_ids = topic.declared->strict_ids},
       fifo = is_fifo(topic.name)](runtime::Reply& reply) {
        const auto& added = std::get<runtime::RecordAdded>(expect<runtime::TopicReply>(reply));
        Json result{{"MessageId", runtime::record_message_id(ids, added.partition, added.offset)}};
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
    return run_batch(call, call.input.list("PublishBatchRequestEntries"),
                     [&](const Input& input) { return read_publication(call, topic, input); },
                     {limits::publish_bytes, is_fifo(topic.name)});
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
      {"GetDataProtectionPolicy", For::readers, get_protection_policy},
      {"PutDataProtectionPolicy", For::admin, put_protection_policy},
      {"TagResource", For::admin, tag_topic},
      {"UntagResource", For::admin, untag_topic},
      {"ListTagsForResource", For::everyone, list_topic_tags},
  });
  return actions;
}

}  // namespace muster::sqs
