#pragma once

// Reads users' JSON, and says where and why it is wrong.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "protocol/json/json.hpp"

namespace muster::cli {

struct JsonFault {
  std::size_t line = 1;
  std::size_t column = 1;
  std::string cause;  ///< Safe for a terminal.
};

using JsonType = protocol::Datum::Type;

struct JsonMember {
  std::string key;
  std::size_t line = 1;
  JsonType type{};
  std::string value;     ///< A string's contents, or any other value as it was written.
  bool is_exact = true;  ///< If not, `value` has a stand-in for what `inexact_value` says.
  // For `parts_of`.
  std::size_t value_line = 1;
  std::string with_stand_ins;  ///< Of a list or an object that needs any.
};

inline constexpr const char* inexact_value =
    "has half of a surrogate pair, which UTF-8 cannot hold, or is too large a number";

/// Why `text` is not exactly one JSON value.
std::optional<JsonFault> find_json_fault(std::string_view text);

/// The members of the one object that `text` holds, in order and with any repeats. Comments are
/// allowed.
std::variant<std::vector<JsonMember>, JsonFault> read_json_object(std::string_view text);

/// The members of an object, or the items of a list, which have no key.
std::vector<JsonMember> parts_of(const JsonMember& whole);

/// A member's list or object without its comments and spaces. All else keeps its bytes.
std::string compact_json(std::string_view text);

}  // namespace muster::cli
