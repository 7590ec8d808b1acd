#include "protocol/arguments.hpp"

#include <algorithm>

#include "runtime/model/text.hpp"

namespace muster::protocol {
namespace {

std::string quoted(std::string_view word) { return "'" + runtime::printable(word, 80) + "'"; }

}  // namespace

bool Arguments::accept(std::string_view keyword) {
  if (!more() || words_[next_].size() != keyword.size()) return false;
  if (!runtime::equal_ignoring_case(words_[next_], keyword)) return false;
  ++next_;
  return true;
}

std::optional<std::uint64_t> Arguments::accept_number() {
  const auto number = more() ? runtime::parse_number(words_[next_]) : std::nullopt;
  if (number) ++next_;
  return number;
}

std::string_view Arguments::text(std::string_view what) {
  if (more()) return words_[next_++];
  refuse(std::string{what} + " needs a value");
  return {};
}

std::string Arguments::name(std::string_view what) {
  const std::string_view word = text(what);
  if (word.empty()) refuse(std::string{what} + " must not be empty");
  return std::string{word};
}

std::int32_t Arguments::integer(std::string_view what, std::int32_t most) {
  const std::string_view word = text(what);
  const bool negative = word.starts_with('-');
  const auto size = runtime::parse_number(word.substr(negative ? 1 : 0));
  if (size && *size <= static_cast<std::uint64_t>(most))
    return static_cast<std::int32_t>(*size) * (negative ? -1 : 1);
  refuse_value(what,
               "a whole number from -" + std::to_string(most) + " to " + std::to_string(most));
  return 0;
}

std::uint64_t Arguments::number(std::string_view what, std::uint64_t least, std::uint64_t most) {
  const auto number = runtime::parse_number(text(what));
  if (number && *number >= least && *number <= most) return *number;
  refuse_value(what,
               "a whole number from " + std::to_string(least) + " to " + std::to_string(most));
  return 0;
}

std::uint32_t Arguments::count(std::string_view what) {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(number(what, 1), UINT32_MAX));
}

runtime::Millis Arguments::duration(std::string_view what) {
  if (const auto duration = runtime::parse_duration(text(what))) return *duration;
  refuse_value(what, "a number of seconds, or a duration such as 250ms, 30s, 5m, 2h or 7d, up to " +
                         runtime::format_duration(runtime::max_duration));
  return {};
}

std::optional<runtime::Millis> Arguments::timeout(std::string_view what) {
  const runtime::Millis wait{number(what)};
  if (wait.count() == 0) return std::nullopt;
  return std::min(wait, runtime::max_duration);
}

template <class T>
T Arguments::value_of(runtime::Result<T> result) {
  if (result) return *result;
  refuse(std::move(result.error()));
  return {};
}

runtime::WallTime Arguments::time(std::string_view what) {
  if (const auto time = runtime::parse_time(text(what))) return *time;
  refuse_value(what, "a time with its offset, such as 2027-03-14T07:00:00Z");
  return {};
}

runtime::Resources Arguments::resources(std::string_view what) {
  return value_of(runtime::parse_resources(text(what)));
}

runtime::JobId Arguments::job_id() { return value_of(runtime::parse_job_id(text("the job id"))); }

runtime::JobRef Arguments::job_ref() {
  return value_of(runtime::parse_job_ref(text("the job id")));
}

void Arguments::refuse(runtime::Error error) {
  if (!error_) error_ = std::move(error);
}

void Arguments::refuse_value(std::string_view what, std::string_view expected) {
  refuse(std::string{what}.append(" must be ").append(expected).append(", not ") +
         quoted(words_[next_ - 1]));
}

void Arguments::refuse_unknown(std::string_view kind) {
  if (more()) refuse(std::string{"unknown "}.append(kind).append(" ") + quoted(words_[next_]));
}

}  // namespace muster::protocol
