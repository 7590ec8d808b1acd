#include "runtime/shard/topics/notifications.hpp"

#include "runtime/model/limits.hpp"
#include "runtime/shard/table.hpp"

namespace muster::runtime {
namespace {

void append_member(std::string& json, std::string_view name, std::string_view text) {
  if (json.back() != '{') json += ',';
  append_quoted(json, name);
  json += ':';
  append_quoted(json, text);
}

/// Always with three decimals, as SNS's clients parse it.
std::string timestamp_of(Millis wall) {
  std::string text = format_time(WallTime{std::chrono::floor<std::chrono::seconds>(wall)});
  text.back() = '.';
  return text + std::to_string(1000 + wall.count() % 1000).substr(1) + 'Z';
}

/// Strict readers need these members. Nothing is signed, and no host has a name in `.invalid`.
void append_placeholders(std::string& json, const Publication& publication) {
  const Subscription& subscription = publication.subscription;
  const std::string_view version =
      find_label(publication.topic.declared->notes, "SignatureVersion");
  append_member(json, "SignatureVersion", version.empty() ? "1" : version);
  append_member(json, "Signature", "dW5zaWduZWQ=");  // "unsigned"
  append_member(json, "SigningCertURL", "https://muster.invalid/unsigned.pem");
  append_member(json, "UnsubscribeURL",
                "https://muster.invalid/?Action=Unsubscribe&SubscriptionArn=" +
                    subscription.delivery->topic_arn + ':' + subscription.queue);
}

std::string envelope_of(const Message& message, const Publication& publication) {
  const auto& [topic, subscription, partition, offset, record, level] = publication;
  std::string json = "{";
  append_member(json, "Type", "Notification");
  append_member(json, "MessageId", record_message_id(*topic.declared, partition, offset));
  if (!message.dedup.empty()) append_member(json, "SequenceNumber", sequence_number(offset));
  append_member(json, "TopicArn", subscription.delivery->topic_arn);
  if (!message.subject.empty()) append_member(json, "Subject", message.subject);
  append_member(json, "Message", record.body);
  append_member(json, "Timestamp", timestamp_of(record.wall));
  if (level >= 3) append_placeholders(json, publication);
  if (message.attributes.empty()) return json + '}';
  json += R"(,"MessageAttributes":{)";
  for (const Attribute& attribute : message.attributes) {
    if (json.back() != '{') json += ',';
    append_quoted(json, attribute.name);
    json += ":{";
    append_member(json, "Type", attribute.type);
    append_member(json, "Value", attribute.value);
    json += '}';
  }
  return json + "}}";
}

}  // namespace

void append_quoted(std::string& json, std::string_view text) {
  json += '"';
  for (const char byte : text) {
    if (byte == '"' || byte == '\\') {
      json += {'\\', byte};
    } else if (static_cast<unsigned char>(byte) < 0x20) {
      json += {'\\', 'u', '0', '0', "01"[byte >> 4], "0123456789abcdef"[byte & 15]};
    } else {
      json += byte;
    }
  }
  json += '"';
}

Message message_in(const RecordView& record) {
  return record.message.empty() ? Message{.group = std::string{record.key}}
                                : decode_stored<Message>(record.message);
}

void make_notification(FollowUp& job, Message message, const Publication& publication) {
  const Delivery& delivery = *publication.subscription.delivery;
  if (delivery.enveloped) {
    // A job that is too large could never be delivered, and would stop the letters behind it.
    std::string envelope = envelope_of(message, publication);
    if (envelope.size() <= limits::body_bytes) job.job.body = std::move(envelope);
    message.attributes.clear();
  }
  message.subject.clear();
  if (publication.level >= 3) message.bytes = static_cast<std::uint32_t>(job.job.body.size());
  job.job.options.message = std::move(message);
  job.only_if_declared = true;
  job.otherwise = delivery.dead_letters;
}

}  // namespace muster::runtime
