#pragma once

#include <cstddef>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "muster/codec.hpp"

namespace muster {

/// JSON that nests deeper does not decode: converting it could overflow the stack.
inline constexpr std::size_t max_json_depth = 256;

namespace detail {
nlohmann::json parse_json(std::string_view text);
std::string print_json(const nlohmann::json& value);
}  // namespace detail

/// Serves every type that nlohmann_json can convert.
template <class T>
struct Codec {
  static std::string encode(const T& value) { return detail::print_json(nlohmann::json(value)); }
  // Not declared as `T`, which may be the array type of a string literal that is only encoded.
  static auto decode(std::string_view text) {
    static_assert(!std::is_pointer_v<T> && !std::is_same_v<T, std::string_view>,
                  "a decoded value must own its data: use std::string");
    const nlohmann::json json = detail::parse_json(text);
    auto value = json.template get<T>();
    if constexpr (std::is_integral_v<T>) {
      // nlohmann_json would round it, or let it wrap.
      if (nlohmann::json(value) != json || (value > T{}) != (json > nlohmann::json(T{}))) {
        throw std::range_error{detail::print_json(json) + " is not a whole number in range"};
      }
    }
    return value;
  }
};

}  // namespace muster
