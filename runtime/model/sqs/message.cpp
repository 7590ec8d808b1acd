#include "runtime/model/sqs/message.hpp"

namespace muster::runtime {

std::size_t Message::weight() const {
  std::size_t sum = group.size() + dedup.size() + digest.size() + subject.size() + trace.size() +
                    sender.size() + source.size();
  for (const Attribute& each : attributes)
    sum += sizeof each + each.name.size() + each.type.size() + each.value.size();
  return sum;
}

std::string record_message_id(std::uint64_t topic, std::uint16_t partition, std::uint64_t offset) {
  std::string id;
  for (const std::uint64_t half : {topic, std::uint64_t{partition} << 48 ^ offset}) {
    for (int shift = 60; shift >= 0; shift -= 4) id += "0123456789abcdef"[half >> shift & 15];
  }
  for (const std::size_t dash : {8, 13, 18, 23}) id.insert(dash, 1, '-');
  return id;
}

std::string sequence_number(std::uint64_t number) {
  const std::string digits = std::to_string(number);
  return std::string(20 - digits.size(), '0') + digits;
}

}  // namespace muster::runtime
