#include "runtime/model/cron/timetable.hpp"

#include <cctz/time_zone.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "runtime/model/cron/cron_expression.hpp"
#include "runtime/model/text.hpp"

namespace muster::runtime {
namespace {

using WholeSecond = std::chrono::time_point<std::chrono::system_clock, std::chrono::seconds>;
using CivilLookup = cctz::time_zone::civil_lookup;

constexpr std::chrono::seconds one_second{1};

WholeSecond whole_second(WallTime time) { return std::chrono::floor<std::chrono::seconds>(time); }

/// cctz takes a name for a path. Each part of a real one starts with a capital, which also keeps
/// out "localtime", whose meaning would change with the leader.
bool is_zone_name(std::string_view name) {
  constexpr std::size_t longest = 64;
  char previous = '/';
  for (const char each : name) {
    const bool capital = each >= 'A' && each <= 'Z';
    const bool plain = (each >= 'a' && each <= 'z') || (each >= '0' && each <= '9') ||
                       std::string_view{"/_+-"}.find(each) != std::string_view::npos;
    if (!capital && (previous == '/' || !plain)) return false;
    previous = each;
  }
  return previous != '/' && name.size() <= longest;
}

/// cctz remembers for ever each name that it has failed to load, so it is only given likely ones.
bool has_zone_file(const std::string& name) {
  const char* const chosen = std::getenv("TZDIR");
  const std::string folder = chosen != nullptr && *chosen != '\0' ? chosen : "/usr/share/zoneinfo";
  struct stat status {};
  return stat((folder + '/' + name).c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

Result<cctz::time_zone> load_zone(const std::string& name) {
  if (equal_ignoring_case(name, "UTC")) return cctz::utc_time_zone();
  cctz::time_zone zone;
  if (is_zone_name(name) && has_zone_file(name) && cctz::load_time_zone(name, &zone)) return zone;
  return Error{ErrorCode::invalid, "unknown time zone '" + printable(name, 80) +
                                       "'; it must be UTC, or a name in the node's tzdata such as "
                                       "Europe/Berlin"};
}

}  // namespace

class Timetable::Calendar {
 public:
  Calendar(CronExpression expression, cctz::time_zone zone)
      : expression_(expression), zone_(zone) {}

  [[nodiscard]] const CronExpression& expression() const { return expression_; }

  [[nodiscard]] std::optional<WholeSecond> next(WholeSecond after) const {
    return expression_.matches_every_hour() ? next_in_rhythm(after) : next_by_calendar(after);
  }

  [[nodiscard]] std::uint64_t count(WholeSecond after, WholeSecond until) const {
    std::uint64_t total = 0;
    for (auto time = next(after); time && *time <= until;) {
      const WholeSecond end = std::min(until, end_of_steady_stretch(*time));
      total +=
          1 + expression_.matches_so_far(civil(end)) - expression_.matches_so_far(civil(*time));
      time = next(end);
    }
    return total;
  }

 private:
  [[nodiscard]] cctz::civil_second civil(WholeSecond time) const { return zone_.lookup(time).cs; }

  [[nodiscard]] std::optional<WholeSecond> next_by_calendar(WholeSecond after) const {
    for (auto match = expression_.next(civil(after)); match;) {
      const CivilLookup found = zone_.lookup(*match);
      if (found.kind == CivilLookup::SKIPPED) return found.trans;
      if (found.pre > after) return found.pre;
      match = expression_.next(civil(found.trans - one_second));  // Past what is being repeated.
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<WholeSecond> next_in_rhythm(WholeSecond after) const {
    auto match = expression_.next(civil(after));
    const CivilLookup here = zone_.lookup(civil(after));
    const bool will_go_back = here.kind == CivilLookup::REPEATED && after < here.trans;
    if (will_go_back && (!match || *match > civil(here.trans - one_second)))
      match = expression_.next(civil(here.trans) - 1);
    while (match) {
      const CivilLookup found = zone_.lookup(*match);
      if (found.kind != CivilLookup::SKIPPED) return found.pre > after ? found.pre : found.post;
      match = expression_.next(civil(found.trans) - 1);
    }
    return std::nullopt;
  }

  /// The end of the day, hour or minute of `time`: the longest in which the clocks do not change.
  [[nodiscard]] WholeSecond end_of_steady_stretch(WholeSecond time) const {
    const cctz::civil_second now = civil(time);
    if (!expression_.matches(now)) return time;  // It stands for the times in a gap.
    const std::initializer_list<cctz::civil_second> starts{
        cctz::civil_day{now} + 1, cctz::civil_hour{now} + 1, cctz::civil_minute{now} + 1};
    for (const cctz::civil_second start : starts) {
      const WholeSecond end = time + std::chrono::seconds{start - 1 - now};
      if (civil(end) == start - 1) return end;
    }
    return time;
  }

  CronExpression expression_;
  cctz::time_zone zone_;
};

Result<Timetable> Timetable::parse(std::string_view expression, std::string_view zone) {
  if (auto parsed = CronExpression::parse(expression); !parsed) return parsed.error();
  return load(expression, zone);
}

Result<Timetable> Timetable::load(std::string_view expression, std::string_view zone) {
  auto parsed = CronExpression::load(expression);
  if (!parsed) return parsed.error();
  auto loaded = load_zone(std::string{zone});
  if (!loaded) return loaded.error();
  return Timetable{std::make_shared<const Calendar>(*parsed, *loaded)};
}

FeatureLevel Timetable::needed_level() const {
  return calendar_->expression().names_last_day() ? 3 : first_level;
}

std::optional<WallTime> Timetable::next(WallTime after) const {
  const auto time = calendar_->next(whole_second(after));
  if (!time || *time > last_time) return std::nullopt;
  return WallTime{*time};
}

std::vector<WallTime> Timetable::list(WallTime after, std::uint64_t most, WallTime until) const {
  std::vector<WallTime> times;
  while (times.size() < most) {
    const auto time = next(times.empty() ? after : times.back());
    if (!time || *time > until) break;
    times.push_back(*time);
  }
  return times;
}

std::uint64_t Timetable::count(WallTime after, WallTime until) const {
  return calendar_->count(whole_second(after), whole_second(until));
}

WallTime Timetable::before_last(std::uint64_t most, WallTime after, WallTime until) const {
  if (count(after, until) <= most) return after;
  // There are too many after `early`, and room for `most` more before `late`.
  WholeSecond early = whole_second(after);
  WholeSecond late = whole_second(until);
  while (late - early > one_second) {
    const WholeSecond middle = early + (late - early) / 2;
    if (const std::uint64_t between = calendar_->count(middle, late); between <= most) {
      most -= between;
      late = middle;
    } else {
      early = middle;
    }
  }
  return late;
}

}  // namespace muster::runtime
