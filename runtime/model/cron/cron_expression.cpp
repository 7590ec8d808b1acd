#include "runtime/model/cron/cron_expression.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <string>
#include <utility>
#include <vector>

#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"

namespace muster::runtime {
namespace {

struct CronField {
  std::string_view what;
  std::uint64_t least = 0;
  std::uint64_t most = 0;
  std::string_view names{};  ///< Three letters for each value from `least`.
  bool takes_last = false;
};

constexpr std::array<CronField, 6> cron_fields{{
    {"second", 0, 59},
    {"minute", 0, 59},
    {"hour", 0, 23},
    {"day of the month", 1, 31, "", true},
    {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
    {"weekday", 0, 7, "sunmontuewedthufrisat"},
}};
constexpr std::uint64_t late_sunday = 7;
constexpr int last_day = 0;

constexpr std::array<std::pair<std::string_view, std::string_view>, 7> cron_shorthands{{
    {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"},
    {"@monthly", "0 0 1 * *"},
    {"@weekly", "0 0 * * 0"},
    {"@daily", "0 0 * * *"},
    {"@midnight", "0 0 * * *"},
    {"@hourly", "0 * * * *"},
}};

constexpr bool has_value(std::uint64_t values, int value) { return (values >> value & 1) != 0; }

constexpr int values_below(std::uint64_t values, int value) {
  return std::popcount(values & ((std::uint64_t{1} << value) - 1));
}

/// How far it is from `value` to the next of `values`, or else to `end`.
constexpr int distance_to_next(std::uint64_t values, int value, int end) {
  return std::min(std::countr_zero(values >> value), end - value);
}

std::vector<std::string_view> cron_words(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  std::vector<std::string_view> words;
  for (std::size_t start = text.find_first_not_of(blanks); start != text.npos;) {
    const std::size_t end = text.find_first_of(blanks, start);
    words.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(blanks, end);
  }
  return words;
}

std::optional<std::uint64_t> read_cron_value(const CronField& field, std::string_view text) {
  for (std::size_t i = 0; 3 * i < field.names.size(); ++i) {
    if (equal_ignoring_case(text, field.names.substr(3 * i, 3))) return field.least + i;
  }
  const auto number = parse_number(text);
  return number >= field.least && number <= field.most ? number : std::nullopt;
}

/// Adds `*`, `a` or `a-b`, perhaps with `/step`, to `values`. Returns what is wrong with it.
std::optional<std::string> read_cron_range(const CronField& field, std::string_view text,
                                           std::uint64_t& values) {
  if (field.takes_last && equal_ignoring_case(text, "L")) {
    values |= std::uint64_t{1} << last_day;
    return std::nullopt;
  }
  const std::size_t slash = text.find('/');
  const std::string_view range = text.substr(0, slash);
  const std::uint64_t span = field.most - field.least + 1;
  const std::uint64_t step =
      slash == text.npos ? 1 : parse_number(text.substr(slash + 1)).value_or(0);
  if (step == 0 || step > span) return "needs a step from 1 to " + std::to_string(span);

  std::optional<std::uint64_t> first = field.least;
  std::optional<std::uint64_t> last = field.most;
  if (range != "*" && range != "?") {
    const std::size_t dash = range.find('-');
    first = read_cron_value(field, range.substr(0, dash));
    if (dash != range.npos) {
      last = read_cron_value(field, range.substr(dash + 1));
    } else if (slash == text.npos) {
      last = first;
    }
  }
  if (!first || !last) {
    return "must be from " + std::to_string(field.least) + " to " + std::to_string(field.most) +
           (field.takes_last ? ", or L for the last" : "") +
           (field.names.empty() ? "" : ", or the first three letters of its name");
  }
  if (field.most == late_sunday && *first > 0 && *last == 0) last = late_sunday;
  if (*first > *last) return "is a range that ends before it starts";
  for (std::uint64_t value = *first; value <= *last; value += step)
    values |= std::uint64_t{1} << value;
  return std::nullopt;
}

Result<std::uint64_t> read_cron_field(const CronField& field, std::string_view text) {
  for (std::uint64_t values = 0;;) {
    const std::string_view item = text.substr(0, text.find(','));
    if (const auto fault = read_cron_range(field, item, values)) {
      return Error{ErrorCode::invalid, "the cron expression's " + std::string{field.what} + " '" +
                                           printable(item, 40) + "' " + *fault};
    }
    if (item.size() == text.size()) return values;
    text.remove_prefix(item.size() + 1);
  }
}

/// Amazon and Quartz both have six fields, and demand a `?` for one of the two days. Where that
/// stands tells them apart.
std::optional<std::string> foreign_dialect(const std::vector<std::string_view>& words) {
  if (words.size() != cron_fields.size()) return std::nullopt;
  if (words[2] == "?" || words[4] == "?") {
    return "is in Amazon's dialect, with the year last; here the first of six fields is the "
           "second. Leave the year out, and give weekdays by name";
  }
  // Spring counts as cron does. A step's number means the same in all of them.
  bool has_weekday_number = false;
  for (bool in_step = false; const char letter : words[5]) {
    in_step = letter == '/' || (in_step && letter != ',');
    if (!in_step && letter == '0') return std::nullopt;  // Quartz has no such day.
    has_weekday_number |= !in_step && letter >= '1' && letter <= '7';
  }
  if (words[3] != "?" || !has_weekday_number) return std::nullopt;
  return "may be in Quartz's dialect, whose weekday 1 is Sunday; here it is Monday. Give weekdays "
         "by name, or write * for ?";
}

}  // namespace

Result<CronExpression> CronExpression::parse(std::string_view text) {
  if (text.size() <= limits::name_bytes) {
    if (const auto fault = foreign_dialect(cron_words(text)))
      return Error{ErrorCode::invalid,
                   "the cron expression '" + printable(text, 80) + "' " + *fault};
  }
  return load(text);
}

Result<CronExpression> CronExpression::load(std::string_view text) {
  if (text.size() > limits::name_bytes) {
    return Error{ErrorCode::too_big, "the cron expression has " + std::to_string(text.size()) +
                                         " bytes; the limit is " +
                                         std::to_string(limits::name_bytes)};
  }
  std::vector<std::string_view> words = cron_words(text);
  for (const auto& [shorthand, meaning] : cron_shorthands) {
    if (words.size() == 1 && equal_ignoring_case(words[0], shorthand)) words = cron_words(meaning);
  }
  if (words.size() == cron_fields.size() - 1) words.insert(words.begin(), "0");
  if (words.size() != cron_fields.size()) {
    return Error{ErrorCode::invalid,
                 "a cron expression has five fields, or six with the second first, or is @hourly, "
                 "@daily, @weekly, @monthly or @yearly; not '" +
                     printable(text, 80) + "'"};
  }

  CronExpression read;
  const std::array targets{&read.seconds_, &read.minutes_, &read.hours_,
                           &read.days_,    &read.months_,  &read.weekdays_};
  for (std::size_t i = 0; i < targets.size(); ++i) {
    auto values = read_cron_field(cron_fields.at(i), words[i]);
    if (!values) return values.error();
    *targets.at(i) = *values;
  }
  read.weekdays_ |= read.weekdays_ >> late_sunday;
  const auto names_days = [](std::string_view word) { return word[0] != '*' && word[0] != '?'; };
  read.either_day_ = names_days(words[3]) && names_days(words[5]);
  if (read.has_a_date()) return read;
  return Error{ErrorCode::invalid, "the cron expression '" + printable(text, 80) +
                                       "' can never fire: none of its months has such a day"};
}

bool CronExpression::names_last_day() const { return has_value(days_, last_day); }

bool CronExpression::matches(cctz::civil_second time) const {
  return matches_day(cctz::civil_day{time}) && has_value(hours_, time.hour()) &&
         has_value(minutes_, time.minute()) && has_value(seconds_, time.second());
}

std::optional<cctz::civil_second> CronExpression::next(cctz::civil_second time) const {
  for (++time; time.year() <= 9999;) {
    if (!has_value(months_, time.month())) {
      time = cctz::civil_month{time} + 1;
    } else if (!matches_day(cctz::civil_day{time})) {
      time = cctz::civil_day{time} + 1;
    } else if (!has_value(hours_, time.hour())) {
      time = cctz::civil_hour{time} + distance_to_next(hours_, time.hour(), 24);
    } else if (!has_value(minutes_, time.minute())) {
      time = cctz::civil_minute{time} + distance_to_next(minutes_, time.minute(), 60);
    } else if (!has_value(seconds_, time.second())) {
      time += distance_to_next(seconds_, time.second(), 60);
    } else {
      return time;
    }
  }
  return std::nullopt;
}

std::uint32_t CronExpression::matches_so_far(cctz::civil_second time) const {
  const int each_minute = std::popcount(seconds_);
  int count = values_below(hours_, time.hour()) * std::popcount(minutes_) * each_minute;
  if (has_value(hours_, time.hour())) {
    count += values_below(minutes_, time.minute()) * each_minute;
    if (has_value(minutes_, time.minute())) count += values_below(seconds_, time.second() + 1);
  }
  return static_cast<std::uint32_t>(count);
}

bool CronExpression::matches_every_hour() const { return std::popcount(hours_) == 24; }

bool CronExpression::matches_day(cctz::civil_day day) const {
  const int from_monday = static_cast<int>(cctz::get_weekday(day));
  const bool by_date = has_value(days_, day.day()) || (names_last_day() && (day + 1).day() == 1);
  const bool by_weekday = has_value(weekdays_, (from_monday + 1) % 7);
  return has_value(months_, day.month()) &&
         (either_day_ ? by_date || by_weekday : by_date && by_weekday);
}

/// Every date falls on every weekday in some year.
bool CronExpression::has_a_date() const {
  constexpr int leap_year = 2000;
  for (int month = 1; month <= 12; ++month) {
    const int length = (cctz::civil_day{leap_year, month + 1, 1} - 1).day();
    if (has_value(months_, month) && (either_day_ || values_below(days_, length + 1) > 0))
      return true;
  }
  return false;
}

}  // namespace muster::runtime
