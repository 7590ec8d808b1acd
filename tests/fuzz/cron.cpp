// Cron expressions. The input's lines are an expression, a zone, and seconds since 1970. The quick
// ways to find and to count times must agree with the slow ones.

#include "runtime/model/cron/cron_expression.hpp"
#include "runtime/model/cron/timetable.hpp"
#include "runtime/model/text.hpp"
#include "tests/fuzz/targets.hpp"

namespace muster::fuzz {
namespace {

using namespace runtime;

void check_expression(const CronExpression& expression, cctz::civil_second after) {
  const auto next = expression.next(after);
  if (!next) return;
  require(*next > after && expression.matches(*next), "the next time matches");
  // Each earlier time that differs from it in one field.
  for (const int step : {1, 60, 3600, 86'400}) {
    for (int n = 1; n < 60 && *next - n * step > after; ++n)
      require(!expression.matches(*next - n * step), "no time is skipped");
  }
}

void check_timetable(const Timetable& timetable, WallTime after) {
  const std::vector<WallTime> times = timetable.list(after, 8);
  WallTime last = after;
  for (const WallTime time : times) {
    require(time > last && time <= last_time && timetable.next(last) == time, "times go forward");
    last = time;
  }
  require(timetable.count(after, last) == times.size(), "counting agrees with listing");
  if (times.size() < 2) return;
  require(timetable.list(timetable.before_last(1, after, last), 8, last) == std::vector{last},
          "the last time is found");
}

}  // namespace

void fuzz_cron(std::string_view input) {
  const std::string_view text = take_until(input, "\n");
  const std::string_view zone = take_until(input, "\n");
  const std::chrono::seconds since{parse_number(take_until(input, "\n")).value_or(0) %
                                   (last_time.time_since_epoch() / std::chrono::seconds{1})};
  auto expression = CronExpression::parse(text);
  if (!expression) return require(!expression.error().message.empty(), "a refusal says why");
  require(expression->next({}).has_value(), "an expression that is accepted has a time");
  check_expression(*expression, cctz::civil_second{} + since.count());
  if (auto timetable = Timetable::parse(text, zone)) check_timetable(*timetable, WallTime{since});
}

}  // namespace muster::fuzz
