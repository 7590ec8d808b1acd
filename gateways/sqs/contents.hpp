#pragma once

// What a message may carry, whether it is sent to a queue or published to a topic.

#include "gateways/sqs/call.hpp"

namespace muster::sqs {

/// All but the body, of which it counts and checks the bytes. `to` is its queue or topic.
runtime::Message read_message(const Call& call, const Input& input, const std::string& body,
                              std::string_view to);

/// In the order of their names.
std::vector<runtime::Attribute> read_attributes(const Input& input, const char* name,
                                                std::string_view form_name);
/// The name of a group, a repeat or a receive; empty if there is none.
std::string read_id(const Input& input, const char* name);

inline bool is_binary(const runtime::Attribute& attribute) {
  return attribute.type.starts_with("Binary");
}

/// The digest that SDKs verify. The attributes must be in the order of their names.
std::string md5_of_attributes(const std::vector<runtime::Attribute>& attributes);

}  // namespace muster::sqs
