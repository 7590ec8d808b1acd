#include "runtime/model/sqs/message.hpp"

namespace muster::runtime {

std::size_t Message::weight() const {
  std::size_t sum = group.size() + dedup.size() + digest.size() + subject.size() + trace.size() +
                    sender.size() + source.size();
  for (const Attribute& each : attributes)
    sum += sizeof each + each.name.size() + each.type.size() + each.value.size();
  return sum;
}

std::optional<Error> check_message(const Declaration& declared, const Message& message) {
  if (message.bytes > declared.terms.max_bytes) {
    return Error{ErrorCode::too_big, "the message has " + std::to_string(message.bytes) +
                                         " bytes; the queue's limit is " +
                                         std::to_string(declared.terms.max_bytes)};
  }
  if (declared.fifo && message.dedup.empty() && !declared.terms.dedup_by_content) {
    return Error{ErrorCode::invalid,
                 "the queue needs ContentBasedDeduplication, or each message a "
                 "MessageDeduplicationId"};
  }
  return std::nullopt;
}

std::string record_message_id(const TopicDeclaration& topic, std::uint16_t partition,
                              std::uint64_t offset) {
  std::string id;
  for (const std::uint64_t half : {topic.id, std::uint64_t{partition} << 48 ^ offset}) {
    for (int shift = 60; shift >= 0; shift -= 4) id += "0123456789abcdef"[half >> shift & 15];
  }
  for (const std::size_t dash : {8, 13, 18, 23}) id.insert(dash, 1, '-');
  if (topic.strict_ids) {
    id[14] = '5';  // As SNS's own, and unlike those that name jobs.
    id[19] = '8';
  }
  return id;
}

std::string sequence_number(std::uint64_t number) {
  const std::string digits = std::to_string(number);
  return std::string(20 - digits.size(), '0') + digits;
}

}  // namespace muster::runtime
