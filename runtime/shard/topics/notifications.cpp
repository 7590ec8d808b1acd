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

std::string envelope_of(const RecordView& record, const Message& message, const Delivery& delivery,
                        const std::string& id, Offset offset) {
  std::string json = "{";
  append_member(json, "Type", "Notification");
  append_member(json, "MessageId", id);
  if (!message.dedup.empty()) append_member(json, "SequenceNumber", sequence_number(offset));
  append_member(json, "TopicArn", delivery.topic_arn);
  if (!message.subject.empty()) append_member(json, "Subject", message.subject);
  append_member(json, "Message", record.body);
  append_member(json, "Timestamp", timestamp_of(record.wall));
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

void make_notification(FollowUp& job, const RecordView& record, const Delivery& delivery,
                       const std::string& id, Offset offset) {
  Message message = record.message.empty() ? Message{.group = std::string{record.key}}
                                           : decode_stored<Message>(record.message);
  if (delivery.enveloped) {
    // A job that is too large could never be delivered, and would stop the letters behind it.
    std::string envelope = envelope_of(record, message, delivery, id, offset);
    if (envelope.size() <= limits::body_bytes) job.job.body = std::move(envelope);
    message.attributes.clear();
  }
  message.subject.clear();
  job.job.options.message = std::move(message);
  job.only_if_declared = true;
}

}  // namespace muster::runtime
