#pragma once

// The values of flags, variables and configuration keys, from text. Each function throws a
// `UsageError` that says what `what` should have been.

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/model/cluster/address.hpp"
#include "runtime/model/job.hpp"
#include "runtime/model/time.hpp"

namespace muster::cli {

using runtime::Address;

[[noreturn]] void refuse_value(std::string_view what, std::string_view wanted,
                               std::string_view text);

std::uint64_t read_number(std::string_view what, std::string_view text, std::uint64_t least,
                          std::uint64_t most);
/// "MIN:MAX", or one number for both.
std::pair<std::uint32_t, std::uint32_t> read_range(std::string_view what, std::string_view text,
                                                   std::uint32_t most);
/// Bytes, from a number with K, M or G for a power of 1,024.
std::uint64_t read_size(std::string_view what, std::string_view text);
runtime::Millis read_duration(std::string_view what, std::string_view text,
                              runtime::Millis least = {});
runtime::WallTime read_time(std::string_view what, std::string_view text);
/// Refuses the empty text, which an unset shell variable would give.
std::string read_name(std::string_view what, std::string_view text);
std::vector<Address> read_addresses(std::string_view text);
bool read_boolean(std::string_view what, std::string_view text);
runtime::Status read_status(std::string_view what, std::string_view text);

/// A job's id, and the text for messages: one that Muster cannot have written is read as a blank.
struct GivenJob {
  runtime::JobId id;
  std::string text;
};
GivenJob read_job_id(std::string_view text);

/// The levels of the log, from the most talkative.
enum class LogLevel { trace, debug, info, warn, error, off };
LogLevel read_log_level(std::string_view what, std::string_view text);

}  // namespace muster::cli
