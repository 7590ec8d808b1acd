// Cron expressions and their times.

#include "runtime/model/cron/timetable.hpp"

#include <gmock/gmock.h>

#include "runtime/model/random.hpp"

namespace muster::runtime::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

/// From such as "2027-03-14T07:00:00".
WallTime utc(const std::string& text) { return parse_time(text + 'Z').value_or(WallTime{}); }

/// Each as "03-14 07:00:00", in UTC.
std::vector<std::string> coming(const char* expression, const char* after, std::uint64_t count,
                                const char* zone = "UTC") {
  std::vector<std::string> texts;
  for (const WallTime time : Timetable::parse(expression, zone)->list(utc(after), count))
    texts.push_back(format_time(time).substr(5, 14).replace(5, 1, " "));
  return texts;
}

std::string refusal_of(const std::string& expression, const std::string& zone = "UTC") {
  auto timetable = Timetable::parse(expression, zone);
  return timetable ? "accepted" : timetable.error().message;
}

TEST(Timetable, FieldsTakeListsRangesStepsAndNames) {
  const char* const friday = "2027-01-01T00:00:00";
  EXPECT_THAT(coming("10-20/5,58 3 * * *", friday, 5),
              ElementsAre("01-01 03:10:00", "01-01 03:15:00", "01-01 03:20:00", "01-01 03:58:00",
                          "01-02 03:10:00"));
  EXPECT_THAT(coming("40/15 * * * * ?", friday, 3),
              ElementsAre("01-01 00:00:40", "01-01 00:00:55", "01-01 00:01:40"));
  EXPECT_THAT(coming(" 0\t9 * Feb SAT-sun\r\n", friday, 3),
              ElementsAre("02-06 09:00:00", "02-07 09:00:00", "02-13 09:00:00"));
  EXPECT_THAT(coming("0 0 31 * *", friday, 2), ElementsAre("01-31 00:00:00", "03-31 00:00:00"));
  for (const char* sundays : {"0 0 * * 0", "0 0 * * 7", "@WEEKLY"})
    EXPECT_THAT(coming(sundays, friday, 2), ElementsAre("01-03 00:00:00", "01-10 00:00:00"));
}

TEST(Timetable, ADateAndAWeekdayMeanEitherUnlessOneStartsWithAStar) {
  EXPECT_THAT(coming("0 0 13 * fri", "2027-01-01T00:00:00", 3),
              ElementsAre("01-08 00:00:00", "01-13 00:00:00", "01-15 00:00:00"));
  EXPECT_THAT(coming("0 0 */2 * fri", "2027-01-01T00:00:00", 2),
              ElementsAre("01-15 00:00:00", "01-29 00:00:00"));
}

TEST(Timetable, LIsTheLastDayOfEachMonth) {
  EXPECT_THAT(coming("0 0 L * *", "2027-12-01T00:00:00", 3),
              ElementsAre("12-31 00:00:00", "01-31 00:00:00", "02-29 00:00:00"));
  EXPECT_THAT(coming("0 0 0 15,l feb ?", "2027-01-01T00:00:00", 2),
              ElementsAre("02-15 00:00:00", "02-28 00:00:00"));
  EXPECT_EQ(Timetable::parse("0 0 30,L * *", "UTC")
                ->count(utc("2027-01-01T00:00:00"), utc("2028-01-01T00:00:00")),
            19);
  EXPECT_EQ(Timetable::parse("0 0 L * *", "UTC")->needed_level(), 3);
  EXPECT_EQ(Timetable::parse("0 0 * jul *", "UTC")->needed_level(), first_level);
  for (const char* other : {"0 0 L-1 * *", "0 0 LW * *", "0 0 1-L * *", "0 L * * *", "0 0 * * 5L"})
    EXPECT_THAT(refusal_of(other), HasSubstr("must be from")) << other;
}

TEST(Timetable, AnotherDialectIsRefusedByName) {
  for (const char* amazon : {"0 12 * * ? *", "0 18 ? * MON-FRI *", "cron(0/15 * * * ? 2027)"})
    EXPECT_THAT(refusal_of(amazon), HasSubstr("Amazon")) << amazon;
  for (const char* quartz : {"0 0 12 ? * 2", "0 15 10 ? * 2-6", "0 0 0 ? * mon,7"})
    EXPECT_THAT(refusal_of(quartz), HasSubstr("Quartz")) << quartz;
  for (const char* clear : {"0 12 * * ?", "0 12 ? * 2", "0 0 12 * * ?", "0 0 12 ? * MON-FRI",
                            "0 0 12 * * 2", "0 0 12 ? * */2", "0 0 12 ? * 0-4"})
    EXPECT_EQ(refusal_of(clear), "accepted") << clear;
}

TEST(Timetable, AStoredScheduleKeepsItsMeaning) {
  const WallTime friday = utc("2027-01-01T00:00:00");
  EXPECT_EQ(Timetable::load("0 12 * * ? *", "UTC")->next(friday), utc("2027-01-01T00:12:00"));
  EXPECT_EQ(Timetable::load("0 0 12 ? * 1", "UTC")->next(friday), utc("2027-01-04T12:00:00"));
}

TEST(Timetable, RareTimesAreFoundAndTimeEnds) {
  EXPECT_EQ(Timetable::parse("0 0 29 2 *", "UTC")->next(utc("2096-03-01T00:00:00")),
            utc("2104-02-29T00:00:00"));
  EXPECT_THAT(coming("@daily", "9999-12-30T00:00:00", 5), ElementsAre("12-31 00:00:00"));
}

TEST(Timetable, ABadExpressionIsRefusedWithItsCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "five fields"},
      {"* * * *", "five fields"},
      {"* * * * * * *", "five fields"},
      {"@reboot", "five fields"},
      {"60 * * * *", "minute '60' must be from 0 to 59"},
      {"* 1,,2 * * *", "hour '' must be"},
      {"* * 0 * *", "day of the month '0'"},
      {"* * * foo *", "month 'foo'"},
      {"* * * * 8", "weekday '8'"},
      {"* 22-2 * * *", "ends before it starts"},
      {"*/0 * * * *", "a step from 1 to 60"},
      {"*/90 * * * *", "a step from 1 to 60"},
      {"0 0 30 2 *", "can never fire"},
      {"0 0 31 4,6 */2", "can never fire"},
      {"0 0 30 2 mon", "accepted"},
      {std::string(513, '*'), "the limit is 512"}};
  for (const auto& [expression, cause] : cases)
    EXPECT_THAT(refusal_of(expression), HasSubstr(cause));
}

TEST(Timetable, AZoneIsANameAndNeverAPath) {
  for (const char* zone : {"", "Mars/Olympus", "Europe", "Europe//Berlin", "Europe/../UTC",
                           "/usr/share/zoneinfo/UTC", "file:UTC", "localtime", "libc:localtime"})
    EXPECT_THAT(refusal_of("@daily", zone), HasSubstr("unknown time zone")) << zone;
  for (const char* zone : {"utc", "Etc/GMT+5", "America/Port-au-Prince"})
    EXPECT_EQ(refusal_of("@daily", zone), "accepted");
}

TEST(Timetable, ASkippedTimeComesOnceJustAfterTheGap) {
  const char* const zone = "America/Los_Angeles";
  EXPECT_THAT(coming("30 2 * * *", "2025-03-08T00:00:00", 3, zone),
              ElementsAre("03-08 10:30:00", "03-09 10:00:00", "03-10 09:30:00"));
  EXPECT_THAT(coming("0,30 2,3 * * *", "2025-03-09T00:00:00", 3, zone),
              ElementsAre("03-09 10:00:00", "03-09 10:30:00", "03-10 09:00:00"));
}

TEST(Timetable, ARepeatedTimeComesOnce) {
  const char* const zone = "America/Los_Angeles";
  EXPECT_THAT(coming("30 1 * * *", "2025-11-01T00:00:00", 3, zone),
              ElementsAre("11-01 08:30:00", "11-02 08:30:00", "11-03 09:30:00"));
  EXPECT_THAT(coming("30 1 * * *", "2025-11-02T09:10:00", 1, zone), ElementsAre("11-03 09:30:00"));
}

TEST(Timetable, AnExpressionForEveryHourKeepsItsRhythm) {
  const char* const zone = "America/Los_Angeles";
  EXPECT_THAT(coming("30 * * * *", "2025-11-02T08:00:00", 3, zone),
              ElementsAre("11-02 08:30:00", "11-02 09:30:00", "11-02 10:30:00"));
  EXPECT_THAT(coming("30 * * * *", "2025-03-09T09:00:00", 2, zone),
              ElementsAre("03-09 09:30:00", "03-09 10:30:00"));
}

TEST(Timetable, CountingAgreesWithListingWhereverTheClocksChange) {
  // By an hour, by half of one, at a quarter to, at midnight, and by a whole day.
  const std::vector<std::pair<const char*, const char*>> changes{
      {"Europe/Berlin", "2025-03-30"},       {"Europe/Berlin", "2025-10-26"},
      {"Australia/Lord_Howe", "2025-04-05"}, {"Australia/Lord_Howe", "2025-10-04"},
      {"Pacific/Chatham", "2025-04-05"},     {"America/Havana", "2025-03-09"},
      {"America/Santiago", "2025-04-06"},    {"Pacific/Apia", "2011-12-30"}};
  Random random{1};
  for (const auto& [zone, day] : changes) {
    for (const char* expression :
         {"*/20 * * * *", "*/20 45 0-3,23 * * *", "30 2 * * *", "@daily"}) {
      const Timetable timetable = *Timetable::parse(expression, zone);
      for (int round = 0; round < 10; ++round) {
        const WallTime after = utc(std::string{day} + "T16:00:00") - 1s * random.below(150'000);
        const WallTime until = after + 1s * random.below(250'000);
        std::vector<WallTime> all = timetable.list(after, UINT64_MAX, until);
        ASSERT_EQ(timetable.count(after, until), all.size()) << zone << ' ' << expression;
        const std::uint64_t most = 1 + random.below(5);
        if (all.size() > most) all.erase(all.begin(), all.end() - static_cast<int>(most));
        ASSERT_EQ(timetable.list(timetable.before_last(most, after, until), UINT64_MAX, until),
                  all);
      }
    }
  }
}

}  // namespace
}  // namespace muster::runtime::test
