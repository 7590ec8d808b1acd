#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/model/cluster/level.hpp"
#include "runtime/model/error.hpp"
#include "runtime/model/time.hpp"

namespace muster::runtime {

/// The times of a cron expression in a time zone. They depend on this machine's zone data, so
/// nothing in `apply` may use it.
///
/// Where the zone's clocks change, an expression that matches every hour keeps its rhythm in real
/// time. Any other keeps to the calendar: the times in a gap become one, at its end, and a
/// repeated time counts the first time round.
class Timetable {
 public:
  /// The first use of a zone reads its file.
  static Result<Timetable> parse(std::string_view expression, std::string_view zone);
  /// For a stored schedule: it also takes what only an earlier release would have accepted.
  static Result<Timetable> load(std::string_view expression, std::string_view zone);

  /// The level from which every leader can read it.
  [[nodiscard]] FeatureLevel needed_level() const;

  /// The first time after `after`, unless that is beyond `last_time`.
  [[nodiscard]] std::optional<WallTime> next(WallTime after) const;
  /// The first `most` times after `after`, as far as `until`.
  [[nodiscard]] std::vector<WallTime> list(WallTime after, std::uint64_t most,
                                           WallTime until = last_time) const;

  // The cost of these two grows with the days that they cover, and not with the number of times.

  /// How many times there are after `after`, up to and including `until`.
  [[nodiscard]] std::uint64_t count(WallTime after, WallTime until) const;
  /// The earliest moment from `after` on that leaves at most `most` times up to `until`.
  [[nodiscard]] WallTime before_last(std::uint64_t most, WallTime after, WallTime until) const;

 private:
  class Calendar;
  explicit Timetable(std::shared_ptr<const Calendar> calendar) : calendar_(std::move(calendar)) {}

  std::shared_ptr<const Calendar> calendar_;
};

}  // namespace muster::runtime
