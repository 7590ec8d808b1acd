#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace muster::http {

/// A command's name and arguments.
using Words = std::vector<std::string>;

/// A command's reply.
struct Value {
  enum class Kind : std::uint8_t { null, text, number, error, list };

  Kind kind{};
  std::string bytes;  ///< Of a number, its digits.
  std::vector<Value> items;

  /// In a list of names and values. Null if there is none.
  const Value& operator[](std::string_view name) const;
};

std::string to_resp(const Words& words);
/// Removes one reply from what a pipeline has written, which is always whole.
Value take_reply(std::string_view& resp);

/// The names and values in the text of INFO.
Value info_pairs(std::string_view text);

}  // namespace muster::http
