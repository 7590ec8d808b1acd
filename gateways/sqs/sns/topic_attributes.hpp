#pragma once

// A topic's attributes. Each is a note of its declaration, and most are only kept.

#include "gateways/sqs/call.hpp"

namespace muster::sqs {

/// An empty value removes it.
void read_topic_attribute(const std::string& name, const std::string& value,
                          runtime::DeclareTopic& declare);

/// All that GetTopicAttributes shows, as text by name.
Json describe_topic(const Call& call, const runtime::TopicInfo& topic);

/// Its own, or else the one that SNS gives a new topic.
std::string policy_of(const Call& call, const runtime::TopicInfo& topic);

}  // namespace muster::sqs
