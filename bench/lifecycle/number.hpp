#pragma once

#include <charconv>
#include <cstddef>
#include <string>
#include <string_view>

#include "bench/lifecycle/failure.hpp"

namespace muster::bench {

/// Reads a whole text as a number that is not negative, or fails.
inline std::size_t parse_number(std::string_view text) {
  std::size_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail("not a number: '" + std::string(text) + "'");
  }
  return value;
}

}  // namespace muster::bench
