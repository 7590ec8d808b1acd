// Receiving messages, and answering for them with their receipt handles, which are lease tokens.

#include <algorithm>
#include <array>

#include "gateways/sqs/actions.hpp"
#include "gateways/sqs/batch.hpp"
#include "gateways/sqs/catalogue.hpp"
#include "gateways/sqs/contents.hpp"
#include "gateways/sqs/digests.hpp"
#include "gateways/sqs/limits.hpp"
#include "gateways/sqs/text.hpp"
#include "protocol/json/json.hpp"

namespace muster::sqs {
namespace {

constexpr Range visibility_range{0, limits::visibility_seconds};

/// Read before anything is leased, so that no mistake in it can hide a message.
struct Wishes {
  std::vector<std::string> system;
  std::vector<std::string> attributes;
};

bool is_wished(const std::vector<std::string>& patterns, std::string_view name) {
  return std::ranges::any_of(patterns, [name](std::string_view pattern) {
    return pattern == "All" || pattern == "*" || pattern == name ||
           (pattern.ends_with(".*") && name.starts_with(pattern.substr(0, pattern.size() - 2)));
  });
}

Json system_attributes(const Call& call, const Wishes& wishes, const runtime::Grant& grant) {
  const runtime::Message& message = *grant.message;
  const bool fifo = is_fifo(grant.queue);
  Json attributes = Json::object();
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty() && is_wished(wishes.system, name)) attributes[name] = value;
  };
  const auto millis = [](const std::optional<runtime::WallTime>& time) {
    return time ? std::to_string(epoch_millis(*time)) : "";
  };
  add("SenderId", message.sender.empty() ? std::string{account} : message.sender);
  add("SentTimestamp", millis(message.sent));
  add("ApproximateFirstReceiveTimestamp", millis(message.first_received));
  add("ApproximateReceiveCount", std::to_string(message.receives));
  add("MessageGroupId", fifo ? grant.scheduling->key : grant.scheduling->tenant);
  add("AWSTraceHeader", message.trace);
  if (!message.source.empty()) add("DeadLetterQueueSourceArn", call.arn_of("sqs", message.source));
  if (!fifo) return attributes;
  add("MessageDeduplicationId", message.dedup);
  add("SequenceNumber", runtime::sequence_number(message.id.value_or(grant.id).number));
  return attributes;
}

Json describe_message(const Call& call, const Wishes& wishes, const runtime::Grant& grant) {
  std::vector<runtime::Attribute> attributes = grant.message->attributes;
  std::erase_if(attributes,
                [&](const auto& each) { return !is_wished(wishes.attributes, each.name); });
  // A job's body may be any bytes, and a message's may not.
  const bool is_text = is_xml_text(grant.body);
  if (!is_text) {
    attributes.push_back({"Muster.Encoding", "String", "base64"});
    std::ranges::sort(attributes, {}, &runtime::Attribute::name);
  }
  std::string body = is_text ? grant.body : protocol::encode_base64(grant.body);
  Json message{{"MessageId", to_uuid(grant.message->id.value_or(grant.id))},
               {"ReceiptHandle", to_string(grant.token())},
               {"MD5OfBody", md5_of(body)}};
  message["Body"] = std::move(body);
  if (Json system = system_attributes(call, wishes, grant); !system.empty())
    message["Attributes"] = std::move(system);
  if (!attributes.empty()) message["MD5OfMessageAttributes"] = md5_of_attributes(attributes);
  for (const runtime::Attribute& each : attributes) {
    message["MessageAttributes"][each.name] = {
        {"DataType", each.type}, {is_binary(each) ? "BinaryValue" : "StringValue", each.value}};
  }
  return message;
}

Step hand_out(const Call& call, const Wishes& wishes, const runtime::Leased& leased,
              runtime::Millis visibility) {
  Step step = answer(Json::object());
  for (const runtime::Grant& grant : leased.grants) {
    step.result["Messages"].push_back(describe_message(call, wishes, grant));
    // No lease is shorter than a millisecond, and the client's next receive may be quicker.
    if (visibility == runtime::Millis{0})
      step.operations.push_back(on_queue(grant.queue, runtime::SetVisibility{grant.token()}));
  }
  if (!step.operations.empty())
    step.then = [result = step.result](std::span<runtime::Reply>) { return answer(result); };
  return step;
}

Step receive_from(const Call& call, const runtime::QueueInfo& queue) {
  const Input& input = call.input;
  Wishes wishes{input.texts("AttributeNames", "AttributeName"),
                input.texts("MessageAttributeNames", "MessageAttributeName")};
  for (std::string& name : input.texts("MessageSystemAttributeNames", "MessageSystemAttributeName"))
    wishes.system.push_back(std::move(name));
  const auto wait = input.number("WaitTimeSeconds", {0, limits::wait_seconds});
  const auto asked = input.number("VisibilityTimeout", visibility_range);
  const runtime::Millis own = queue.settings.lease.value_or(runtime::defaults::visibility);
  const runtime::Millis visibility = asked                      ? in_seconds(*asked)
                                     : own > runtime::Millis{1} ? own
                                                                : runtime::Millis{0};
  const std::string name = queue.declared->fifo ? read_id(input, "ReceiveRequestAttemptId") : "";

  const runtime::Fetch fetch{
      {.queues = {queue.name},
       .count = input.number("MaxNumberOfMessages", {1, runtime::limits::messages_per_receive})
                    .value_or(1),
       .duration = std::max(visibility, runtime::Millis{1}),
       .worker = call.peer,
       .receive = runtime::Receive{name}},
      wait ? in_seconds(*wait) : queue.declared->terms.wait};
  const auto fetched = [&call, wishes, visibility](runtime::Reply& reply) {
    return hand_out(call, wishes, expect<runtime::Leased>(reply), visibility);
  };
  if (name.empty()) return ask(fetch, fetched);
  return ask(on_queue(queue.name, runtime::RepeatReceive{name, visibility}),
             [fetch, fetched](runtime::Reply& reply) {
               return expect<runtime::Leased>(reply).grants.empty() ? ask(fetch, fetched)
                                                                    : fetched(reply);
             });
}

Step receive_message(const Call& call) {
  return with_queue(call.queue(),
                    [&call](const runtime::QueueInfo& queue) { return receive_from(call, queue); });
}

runtime::JobRef read_receipt(const Input& input) {
  const std::string handle = input.need("ReceiptHandle");
  auto receipt = runtime::parse_job_ref(handle);
  if (receipt && receipt->fence) return *receipt;
  throw Fault{codes::bad_receipt, shown(handle) + " is not a receipt handle"};
}

Entry read_deletion(const std::string& queue, const Input& input) {
  return {on_queue(queue, runtime::DeleteMessage{read_receipt(input)}),
          [](const runtime::Reply& reply) {
            check(reply);
            return Json{};
          }};
}

Entry read_visibility(const std::string& queue, const Input& input) {
  const auto timeout = input.number("VisibilityTimeout", visibility_range);
  if (!timeout) static_cast<void>(input.need("VisibilityTimeout"));
  return {
      on_queue(queue, runtime::SetVisibility{read_receipt(input), in_seconds(timeout.value_or(0))}),
      [fifo = is_fifo(queue)](const runtime::Reply& reply) {
        if (!fifo) refuse_as(reply, runtime::ErrorCode::stale, codes::not_in_flight);
        check(reply);
        return Json{};
      }};
}

template <Entry (*Read)(const std::string&, const Input&)>
Step for_receipt(const Call& call) {
  return run_one(Read(call.queue(), call.input));
}

template <Entry (*Read)(const std::string&, const Input&)>
Step for_receipts(const Call& call) {
  const std::string queue = call.queue();
  return run_batch(call, entries_of(call), [&](const Input& input) { return Read(queue, input); });
}

}  // namespace

std::span<const Action> receiving_actions() {
  static constexpr auto actions = std::to_array<Action>({
      {"ReceiveMessage", For::workers, receive_message},
      {"DeleteMessage", For::workers, for_receipt<read_deletion>},
      {"DeleteMessageBatch", For::workers, for_receipts<read_deletion>},
      {"ChangeMessageVisibility", For::workers, for_receipt<read_visibility>},
      {"ChangeMessageVisibilityBatch", For::workers, for_receipts<read_visibility>},
  });
  return actions;
}

}  // namespace muster::sqs
