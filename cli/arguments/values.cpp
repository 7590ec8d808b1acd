#include "cli/arguments/values.hpp"

#include <fmt/core.h>

#include <array>

#include "cli/failure.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {

using runtime::equal_ignoring_case;

void refuse_value(std::string_view what, std::string_view wanted, std::string_view text) {
  throw UsageError{fmt::format("{} must be {}, not '{}'", what, wanted, runtime::printable(text))};
}

std::uint64_t read_number(std::string_view what, std::string_view text, std::uint64_t least,
                          std::uint64_t most) {
  const auto number = runtime::parse_number(text);
  if (number && *number >= least && *number <= most) return *number;
  refuse_value(what, fmt::format("a whole number from {} to {}", least, most), text);
}

std::pair<std::uint32_t, std::uint32_t> read_range(std::string_view what, std::string_view text,
                                                   std::uint32_t most) {
  const std::size_t colon = text.find(':');
  const auto low = runtime::parse_number(text.substr(0, colon));
  const auto high = colon == text.npos ? low : runtime::parse_number(text.substr(colon + 1));
  if (!low || !high || *low > *high || *high < 1 || *high > most) {
    refuse_value(what, fmt::format("a whole number from 1 to {}, or a range such as 2:8", most),
                 text);
  }
  return {static_cast<std::uint32_t>(*low), static_cast<std::uint32_t>(*high)};
}

std::uint64_t read_size(std::string_view what, std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto number = runtime::parse_number(text.substr(0, digits));
  int shift = 0;
  for (const std::string unit : {"K", "M", "G"}) {
    shift += 10;
    const auto is_unit = [&](const char* rest) {
      return equal_ignoring_case(text.substr(digits), unit + rest);
    };
    if (number && *number > 0 && *number <= UINT32_MAX &&
        (is_unit("") || is_unit("B") || is_unit("iB")))
      return *number << shift;
  }
  refuse_value(what, "a size such as 512M or 2G", text);
}

runtime::Millis read_duration(std::string_view what, std::string_view text, runtime::Millis least) {
  const auto duration = runtime::parse_duration(text);
  if (!duration) refuse_value(what, "a duration such as 250ms, 30s, 5m, 2h or 7d", text);
  if (*duration < least) refuse_value(what, "at least " + runtime::format_duration(least), text);
  return *duration;
}

runtime::WallTime read_time(std::string_view what, std::string_view text) {
  if (const auto time = runtime::parse_time(text)) return *time;
  refuse_value(what, "a time with its offset, such as 2027-03-14T07:00:00Z", text);
}

std::string read_name(std::string_view what, std::string_view text) {
  if (text.empty()) throw UsageError{fmt::format("{} must not be empty", what)};
  return std::string{text};
}

std::vector<Address> read_addresses(std::string_view text) {
  auto addresses = runtime::parse_addresses(text, runtime::default_client_port);
  if (!addresses) throw UsageError{addresses.error().message};
  return std::move(*addresses);
}

bool read_boolean(std::string_view what, std::string_view text) {
  if (text == "1" || equal_ignoring_case(text, "true")) return true;
  if (text == "0" || equal_ignoring_case(text, "false")) return false;
  refuse_value(what, "true or false", text);
}

GivenJob read_job_id(std::string_view text) {
  auto id = runtime::parse_job_id(text);
  if (id && runtime::printable(text) == text) return {*id, std::string{text}};
  refuse_value("ID",
               "a job's id, which has 40 characters and starts with D-, or the MessageId of a "
               "queue's message",
               text);
}

runtime::Status read_status(std::string_view what, std::string_view text) {
  if (const auto status = runtime::parse_status(text)) return *status;
  std::string wanted = "one of ";
  for (std::size_t i = 0; i < runtime::status_count; ++i) {
    wanted.append(i == 0 ? "" : ", ").append(name(static_cast<runtime::Status>(i)));
  }
  refuse_value(what, wanted, text);
}

LogLevel read_log_level(std::string_view what, std::string_view text) {
  constexpr std::array names{"trace", "debug", "info", "warn", "error", "off"};
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (equal_ignoring_case(text, names[i])) return static_cast<LogLevel>(i);
  }
  if (equal_ignoring_case(text, "warning")) return LogLevel::warn;
  refuse_value(what, "one of trace, debug, info, warn, error, off", text);
}

}  // namespace muster::cli
