#pragma once

#include <cctz/civil_time.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/model/error.hpp"

namespace muster::runtime {

/// The local dates and times that a cron expression matches. It knows no time zone.
class CronExpression {
 public:
  /// Also refuses an expression that matches no date, or that another dialect would read otherwise.
  static Result<CronExpression> parse(std::string_view text);
  /// For a stored schedule, which keeps the meaning that it had when it was accepted.
  static Result<CronExpression> load(std::string_view text);

  /// Whether it has `L`, which nodes below feature level 3 cannot read.
  [[nodiscard]] bool names_last_day() const;

  [[nodiscard]] bool matches(cctz::civil_second time) const;
  /// The first match after `time`, up to the year 9999.
  [[nodiscard]] std::optional<cctz::civil_second> next(cctz::civil_second time) const;
  /// On a day that matches, how many matches there are up to and including `time`.
  [[nodiscard]] std::uint32_t matches_so_far(cctz::civil_second time) const;
  [[nodiscard]] bool matches_every_hour() const;

 private:
  /// Bit n stands for the value n.
  using Values = std::uint64_t;

  [[nodiscard]] bool matches_day(cctz::civil_day day) const;
  [[nodiscard]] bool has_a_date() const;

  Values seconds_ = 0;
  Values minutes_ = 0;
  Values hours_ = 0;
  Values days_ = 0;  ///< Bit 0 is the month's last.
  Values months_ = 0;
  Values weekdays_ = 0;      ///< From Sunday.
  bool either_day_ = false;  ///< It names both days of the month and weekdays.
};

}  // namespace muster::runtime
