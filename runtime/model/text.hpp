#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace muster::runtime {

/// A user's bytes, made safe for a log line or a terminal: control characters and whatever is not
/// UTF-8 become escapes such as `\n` and `\x1b`. Past `max_bytes` of input it ends in "...".
std::string printable(std::string_view bytes, std::size_t max_bytes = 200);

/// The start of `text`, cut between UTF-8 characters.
std::string_view clip(std::string_view text, std::size_t max_bytes);

/// Such as "1 child" or "2 children".
std::string counted(std::uint64_t count, std::string_view one, std::string_view several);

/// Reads decimal digits and nothing else.
std::optional<std::uint64_t> parse_number(std::string_view text);

/// Compares ASCII letters without regard to case.
bool equal_ignoring_case(std::string_view left, std::string_view right);

}  // namespace muster::runtime
