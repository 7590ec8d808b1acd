#include "gateways/sqs/sns/topic_attributes.hpp"

#include <algorithm>

#include "gateways/sqs/attributes.hpp"
#include "gateways/sqs/text.hpp"

namespace muster::sqs {
namespace {

/// The rest of a name such as "SQSSuccessFeedbackRoleArn", or nothing.
std::string_view feedback_setting(std::string_view name) {
  for (const std::string_view kind : {"Application", "Firehose", "HTTP", "Lambda", "SQS"}) {
    if (name.starts_with(kind)) return name.substr(kind.size());
  }
  return {};
}

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

/// It would hold for subscriptions by HTTP.
Json effective_delivery_policy(std::string_view own) {
  Json policy;
  policy["http"] = {{"defaultHealthyRetryPolicy",
                     {{"minDelayTarget", 20},
                      {"maxDelayTarget", 20},
                      {"numRetries", 3},
                      {"numMaxDelayRetries", 0},
                      {"numNoDelayRetries", 0},
                      {"numMinDelayRetries", 0},
                      {"backoffFunction", "linear"}}},
                    {"disableSubscriptionOverrides", false},
                    {"defaultRequestPolicy", {{"headerContentType", "text/plain; charset=UTF-8"}}}};
  if (const Json given = parse_json("DeliveryPolicy", own); given.is_object())
    policy.merge_patch(given);
  return policy;
}

}  // namespace

void read_topic_attribute(const std::string& name, const std::string& value,
                          runtime::DeclareTopic& declare) {
  const bool is_flag = name == "ContentBasedDeduplication";
  const bool is_rate = feedback_setting(name) == "SuccessFeedbackSampleRate";
  const bool is_document =
      is_one_of(name, {"Policy", "DeliveryPolicy", "ArchivePolicy", "DataProtectionPolicy"});
  const bool is_other =
      is_one_of(name, {"DisplayName", "KmsMasterKeyId", "SignatureVersion", "TracingConfig",
                       "FifoThroughputScope"}) ||
      is_one_of(feedback_setting(name), {"SuccessFeedbackRoleArn", "FailureFeedbackRoleArn"});
  if (!is_flag && !is_rate && !is_document && !is_other)
    throw Fault{codes::attribute_name, "a topic has no attribute " + shown(name) + " to set"};
  if (!is_xml_text(value)) throw Fault{codes::attribute_value, name + " must be text"};
  if (is_flag ? !read_flag(name, value) : value.empty()) return declare.notes.unset.push_back(name);
  if (is_document && read_document(name, value).empty() && name == "ArchivePolicy")
    return declare.notes.unset.push_back(name);
  if (!is_fifo(declare.topic) && (is_flag || name == "FifoThroughputScope"))
    throw Fault{codes::attribute_name, name + " is only for FIFO topics"};
  if (is_rate) read_amount(name, value, {0, 100});
  if (name == "SignatureVersion") read_choice(name, value, "1", "2");
  if (name == "TracingConfig") read_choice(name, value, "PassThrough", "Active");
  if (name == "FifoThroughputScope") read_choice(name, value, "Topic", "MessageGroup");
  declare.notes.set.push_back({name, is_flag ? "true" : value});
}

Json describe_topic(const Call& call, const runtime::TopicInfo& topic) {
  const runtime::Labels& notes = topic.declared->notes;
  const auto confirmed = std::ranges::count_if(topic.subscriptions, [&call](const auto& each) {
    return each.delivery && call.covers(each.queue);
  });
  Json all{{"TopicArn", call.arn_of("sns", topic.name)},
           {"Owner", account},
           {"DisplayName", ""},
           {"Policy", policy_of(call, topic)},
           {"EffectiveDeliveryPolicy",
            call.concealed(effective_delivery_policy(find_label(notes, "DeliveryPolicy")).dump())},
           {"SubscriptionsConfirmed", std::to_string(confirmed)},
           {"SubscriptionsPending", "0"},
           {"SubscriptionsDeleted", "0"}};
  if (is_fifo(topic.name)) {
    all["FifoTopic"] = "true";
    all["ContentBasedDeduplication"] = "false";
  }
  for (const runtime::Label& note : notes) all[note.name] = call.concealed(note.value);
  all.erase("DataProtectionPolicy");  // It has actions of its own.
  return all;
}

std::string policy_of(const Call& call, const runtime::TopicInfo& topic) {
  if (const auto own = find_label(topic.declared->notes, "Policy"); !own.empty())
    return std::string{own};
  Json statement{{"Sid", "__default_statement_ID"},
                 {"Effect", "Allow"},
                 {"Resource", call.arn_of("sns", topic.name)}};
  statement["Principal"]["AWS"] = "*";
  statement["Condition"]["StringEquals"]["AWS:SourceOwner"] = account;
  for (const std::string action :
       {"GetTopicAttributes", "SetTopicAttributes", "AddPermission", "RemovePermission",
        "DeleteTopic", "Subscribe", "ListSubscriptionsByTopic", "Publish"})
    statement["Action"].push_back("SNS:" + action);
  return Json{{"Version", "2008-10-17"},
              {"Id", "__default_policy_ID"},
              {"Statement", Json::array({statement})}}
      .dump();
}

}  // namespace muster::sqs
