#include "gateways/sqs/contents.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "gateways/sqs/digests.hpp"
#include "gateways/sqs/limits.hpp"
#include "gateways/sqs/text.hpp"
#include "protocol/json/json.hpp"
#include "runtime/model/text.hpp"

namespace muster::sqs {
namespace {

constexpr std::size_t attribute_name_bytes = 256;

bool is_attribute_name(std::string_view name) {
  const std::string_view first = name.substr(0, name.find('.') + 1);
  // Letters beyond ASCII are allowed, which start after the signs of Latin-1.
  std::string ascii{name};
  std::ranges::replace_if(
      ascii, [](unsigned char byte) { return byte >= 0x80 && byte != 0xc2; }, 'x');
  return is_word(ascii, attribute_name_bytes, "-_.") && is_xml_text(name) &&
         !name.starts_with('.') && !name.ends_with('.') &&
         name.find("..") == std::string_view::npos &&
         !runtime::equal_ignoring_case(first, "aws.") &&
         !runtime::equal_ignoring_case(first, "amazon.");
}

bool is_decimal(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() && std::isfinite(number);
}

runtime::Attribute read_attribute(const std::string& name, const Input& input) {
  const auto require = [&name](bool holds, const char* rule) {
    if (!holds) throw Fault{codes::bad_attribute, "the attribute " + shown(name) + ' ' + rule};
  };
  require(is_attribute_name(name),
          "must be named with up to 256 letters, digits, hyphens, underscores and single inner "
          "dots, and not start with AWS. or Amazon.");
  runtime::Attribute attribute{name, input.find("DataType").value_or("")};
  const std::string kind = attribute.type.substr(0, attribute.type.find('.'));
  require((kind == "String" || kind == "Number" || kind == "Binary") &&
              attribute.type != kind + '.' && attribute.type.size() <= attribute_name_bytes &&
              is_xml_text(attribute.type),
          "needs the DataType String, Number or Binary, which a dot and a word may follow");
  attribute.value = input.find(kind == "Binary" ? "BinaryValue" : "StringValue").value_or("");
  require(!attribute.value.empty(), "needs a value of its type that is not empty");
  require(is_xml_text(attribute.value), "has a character that XML does not allow");
  require(kind != "Binary" || protocol::decode_base64(attribute.value), "must be in base64");
  require(kind != "Number" || is_decimal(attribute.value), "must be a number");
  return attribute;
}

std::string bytes_of(const runtime::Attribute& attribute) {
  return is_binary(attribute) ? protocol::decode_base64(attribute.value).value_or("")
                              : attribute.value;
}

}  // namespace

runtime::Message read_message(const Call& call, const Input& input, const std::string& body,
                              std::string_view to) {
  if (!is_xml_text(body)) {
    throw Fault{codes::invalid_contents,
                "a message may have only the characters #x9, #xA, #xD, #x20 to #xD7FF, #xE000 to "
                "#xFFFD and #x10000 to #x10FFFF, in UTF-8"};
  }
  runtime::Message message{
      .attributes = read_attributes(input, "MessageAttributes", "MessageAttribute"),
      .group = read_id(input, "MessageGroupId"),
      .dedup = read_id(input, "MessageDeduplicationId"),
      .trace = call.trace,
      .sender = call.sender};
  if (is_fifo(to)) {
    message.group = input.need("MessageGroupId");
    if (message.dedup.empty()) message.digest = sha256_of(body);
  } else if (!message.dedup.empty()) {
    throw Fault{codes::invalid_value, "MessageDeduplicationId is only for FIFO queues and topics"};
  }
  std::size_t bytes = body.size();
  for (const runtime::Attribute& each : message.attributes)
    bytes += each.name.size() + each.type.size() + bytes_of(each).size();
  message.bytes = static_cast<std::uint32_t>(bytes);
  return message;
}

std::vector<runtime::Attribute> read_attributes(const Input& input, const char* name,
                                                std::string_view form_name) {
  std::vector<runtime::Attribute> attributes;
  for (const auto& [key, value] : input.map(name, form_name))
    attributes.push_back(read_attribute(key, value));
  if (attributes.size() <= limits::attributes) return attributes;
  throw Fault{codes::invalid_value, "the message has " + std::to_string(attributes.size()) +
                                        " attributes; the limit is 10"};
}

std::string read_id(const Input& input, const char* name) {
  const auto id = input.find(name);
  if (!id || is_word(*id, limits::id_bytes, R"(!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~)"))
    return id.value_or("");
  throw Fault{codes::invalid_value, std::string{name} +
                                        " has from 1 to 128 letters, digits and punctuation marks, "
                                        "unlike " +
                                        shown(*id)};
}

std::string md5_of_attributes(const std::vector<runtime::Attribute>& attributes) {
  std::string bytes;
  const auto add = [&bytes](std::string_view text) {
    for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(text.size() >> shift);
    bytes += text;
  };
  for (const runtime::Attribute& attribute : attributes) {
    add(attribute.name);
    add(attribute.type);
    bytes += is_binary(attribute) ? '\2' : '\1';
    add(bytes_of(attribute));
  }
  return md5_of(bytes);
}

}  // namespace muster::sqs
