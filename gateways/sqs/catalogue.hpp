#pragma once

// Finding the queues and topics that are declared, and their tags.

#include <set>

#include "gateways/sqs/call.hpp"

namespace muster::sqs {

using Names = std::set<std::string>;

/// Null unless the reply to `ShowQueue` is of a declared queue. Throws if it is an error.
const runtime::QueueInfo* declared_queue(const runtime::Reply& reply);
/// The same for the reply to `show_topic`.
const runtime::TopicInfo* declared_topic(const runtime::Reply& reply);

/// A subscription takes with it what it has yet to deliver, so it ends only once it has caught up.
/// An empty `queue` stands for all of the topic's.
Step once_delivered(std::string topic, std::string queue, std::function<Step()> then);

// These refuse one that is not declared.
Step with_queue(std::string name, std::function<Step(const runtime::QueueInfo&)> then);
Step with_topic(std::string name, std::function<Step(const runtime::TopicInfo&)> then);

Step with_queue_names(std::function<bool(const runtime::QueueInfo&)> wanted,
                      std::function<Step(const Names&)> then);
Step with_topic_names(std::function<Step(const Names&)> then);

struct Page {
  std::vector<std::string> names;
  Json result = Json::object();  ///< With `NextToken`, if there are more.
};

/// Those that the caller may use, after its `NextToken`.
Page page_of(const Call& call, const Names& names, std::size_t size);
/// Answers with a page of queues' URLs, under `key`.
Step answer_with_urls(const Call& call, const Names& names, const char* key);

inline runtime::Operation on_queue(std::string queue, runtime::MessageCommand::Action action) {
  return runtime::Command{runtime::MessageCommand{std::move(queue), std::move(action)}};
}

inline runtime::Operation on_topic(runtime::TopicCommand command) {
  return runtime::Command{std::move(command)};
}

inline std::string topic_in(const Call& call, const char* name = "TopicArn") {
  return call.named_by("sns", call.input.need(name));
}

inline runtime::Operation show_topic(std::string name) {
  return runtime::Query{runtime::TopicQuery{runtime::ShowTopic{std::move(name), false}}};
}

runtime::Label checked_tag(std::string key, std::string value);
Json to_object(const runtime::Labels& labels);

}  // namespace muster::sqs
