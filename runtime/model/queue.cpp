#include "runtime/model/queue.hpp"

#include <concepts>
#include <limits>
#include <numeric>

#include "runtime/model/text.hpp"

namespace muster::runtime {
namespace {

/// Calls `visit(name, member, default)` for each setting.
template <class Visit>
void for_each_setting(const QueueSettings& settings, const Visit& visit) {
  visit("lease", &QueueSettings::lease, defaults::lease);
  visit("attempts", &QueueSettings::attempts, attempts_of(settings));
  visit("backoff-min", &QueueSettings::backoff_min, shortest_backoff_of(settings));
  visit("backoff-max", &QueueSettings::backoff_max, defaults::backoff_max);
  visit("max-run", &QueueSettings::max_run, defaults::max_run);
  visit("max-length", &QueueSettings::max_length, std::uint64_t{0});
  visit("retention", &QueueSettings::retention, defaults::retention);
  visit("shards", &QueueSettings::shards, ShardId{1});
  visit("concurrency", &QueueSettings::concurrency, std::uint32_t{0});
  visit("rate", &QueueSettings::rate, Rate{});
  visit("tenant-concurrency", &QueueSettings::tenant_concurrency, std::uint32_t{0});
  visit("tenant-rate", &QueueSettings::tenant_rate, Rate{});
  visit("priority-aging", &QueueSettings::priority_aging, Millis{0});
  visit("dedup-window", &QueueSettings::dedup_window, defaults::dedup_window);
  visit("dead-letter-queue", &QueueSettings::dead_letter_queue, std::string{});
  visit("events-topic", &QueueSettings::events_topic, std::string{});
  visit("actors", &QueueSettings::actors, false);
}

/// Returns what the text should have been, or nothing if it is a value.
std::optional<std::string> read(std::string_view text, std::optional<Millis>& setting) {
  setting = parse_duration(text);
  if (!setting) return "a duration such as 250ms, 30s, 5m, 2h or 7d, up to 36500d";
  return std::nullopt;
}

std::optional<std::string> read(std::string_view text, std::optional<Rate>& setting) {
  setting = parse_rate(text);
  if (!setting) return std::string{rate_syntax};
  return std::nullopt;
}

std::optional<std::string> read(std::string_view text, std::optional<std::string>& setting) {
  setting = text;
  return std::nullopt;
}

std::optional<std::string> read(std::string_view text, Since<3, bool>& setting) {
  setting = equal_ignoring_case(text, "yes");
  if (!*setting && !equal_ignoring_case(text, "no")) return "yes or no";
  return std::nullopt;
}

template <class Number>
std::optional<std::string> read(std::string_view text, std::optional<Number>& setting) {
  constexpr Number most = std::numeric_limits<Number>::max();
  const auto number = parse_number(text);
  if (!number || *number > most) return "a whole number up to " + std::to_string(most);
  setting = static_cast<Number>(*number);
  return std::nullopt;
}

std::string write(Millis value) { return format_duration(value); }
std::string write(std::unsigned_integral auto value) { return std::to_string(value); }
std::string write(bool value) { return value ? "yes" : "no"; }
std::string write(const std::string& value) { return value; }
std::string write(Rate rate) { return to_string(rate); }

}  // namespace

std::string to_string(Rate rate) {
  return rate.count == 0 ? "0" : std::to_string(rate.count) + '/' + format_duration(rate.period);
}

std::optional<Rate> parse_rate(std::string_view text) {
  if (text == "0") return Rate{};
  const std::size_t slash = std::min(text.find('/'), text.size());
  const auto count = parse_number(text.substr(0, slash));
  const std::string period{text.substr(std::min(slash + 1, text.size()))};
  const auto length =
      parse_duration(period) ? parse_duration(period) : parse_duration('1' + period);
  if (period.empty() || !count || *count == 0 || *count > UINT32_MAX || length <= Millis{0})
    return std::nullopt;
  return Rate{static_cast<std::uint32_t>(*count), length.value_or(Millis{0})};
}

std::optional<Error> parse_setting(QueueSettings& settings, std::string_view name,
                                   std::string_view value) {
  bool known = false;
  std::string names;
  std::optional<std::string> expected;
  for_each_setting(settings, [&](std::string_view candidate, auto member, auto /*fallback*/) {
    names.append(names.empty() ? "" : ", ").append(candidate);
    if (!equal_ignoring_case(name, candidate)) return;
    known = true;
    expected = read(value, settings.*member);
  });
  if (!known) {
    return Error{ErrorCode::invalid,
                 "unknown queue setting '" + printable(name) + "'; the settings are " + names};
  }
  if (!expected) return std::nullopt;
  return Error{ErrorCode::invalid,
               std::string{name} + " must be " + *expected + ", not '" + printable(value) + "'"};
}

std::vector<std::pair<std::string_view, std::string>> describe(const QueueSettings& settings) {
  std::vector<std::pair<std::string_view, std::string>> pairs;
  for_each_setting(settings, [&](std::string_view name, auto member, auto fallback) {
    pairs.emplace_back(name, write(settings.*member ? *(settings.*member) : fallback));
  });
  return pairs;
}

void merge(QueueSettings& settings, const QueueSettings& change) {
  for_each_setting(settings, [&](std::string_view /*name*/, auto member, auto /*fallback*/) {
    if (change.*member) settings.*member = change.*member;
  });
}

std::optional<Error> check_width(const QueueInfo& queue, ShardId wanted, ShardId shards) {
  const QueueSettings& settings = queue.settings;
  if (wanted > shards) {
    return Error{ErrorCode::invalid, "shards must be at most " + std::to_string(shards) +
                                         ", as many as the cluster has"};
  }
  if (wanted < settings.width()) {
    return Error{ErrorCode::invalid, "shards can only grow, and the queue already has " +
                                         std::to_string(settings.width())};
  }
  if (wanted > settings.width() && (*settings.actors || *queue.actors > 0)) {
    return Error{ErrorCode::invalid,
                 "shards cannot grow once the queue has actors, whose keys have their shards"};
  }
  if (wanted > settings.width() && *queue.named > 0) {
    return Error{ErrorCode::invalid,
                 "shards can only grow while the queue keeps no job with a NAME, and it has " +
                     std::to_string(*queue.named)};
  }
  if (const std::uint64_t unfinished = queue.counts.unfinished();
      wanted > settings.width() && unfinished > 0) {
    return Error{ErrorCode::invalid,
                 "shards can only grow while the queue has no unfinished jobs, and it has " +
                     std::to_string(unfinished)};
  }
  return std::nullopt;
}

std::uint64_t StatusCounts::unfinished() const {
  return std::accumulate(jobs.begin(), jobs.begin() + static_cast<int>(Status::succeeded),
                         std::uint64_t{0});
}

StatusCounts& StatusCounts::operator+=(const StatusCounts& other) {
  for (std::size_t i = 0; i < status_count; ++i) jobs.at(i) += other.jobs.at(i);
  return *this;
}

}  // namespace muster::runtime
