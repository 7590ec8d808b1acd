#pragma once

// Each target takes any bytes, and throws if the code that it tests breaks a rule. See
// docs/fuzzing.md.

#include <stdexcept>
#include <string>
#include <string_view>

namespace muster::fuzz {

void fuzz_apply(std::string_view input);
void fuzz_commands(std::string_view input);
void fuzz_cron(std::string_view input);
void fuzz_encoding(std::string_view input);
void fuzz_http(std::string_view input);
void fuzz_peer(std::string_view input);
void fuzz_resp(std::string_view input);
void fuzz_text(std::string_view input);
void fuzz_segment(std::string_view input);

inline void require(bool holds, std::string_view rule) {
  if (!holds) throw std::logic_error{"broken: " + std::string{rule}};
}

/// Removes up to `size` bytes from the front.
inline std::string_view take(std::string_view& input, std::size_t size) {
  const std::string_view front = input.substr(0, size);
  input.remove_prefix(front.size());
  return front;
}

/// Removes what comes before the first `separator`, and that too.
inline std::string_view take_until(std::string_view& input, std::string_view separator) {
  const std::string_view front = take(input, input.find(separator));
  take(input, separator.size());
  return front;
}

}  // namespace muster::fuzz
