#include "tests/runtime/simulation/rules/cron_rules.hpp"

namespace muster::simulation {
namespace {

constexpr std::string_view cron_cause = "schedule '";

std::int64_t times_dealt_with(const CronTally& tally) {
  return static_cast<std::int64_t>(tally.fired + tally.missed + tally.overlapped);
}

/// Since 1970. The menu's expressions are all "*/N * * * * *", and N divides a minute.
std::int64_t times_covered(const ScheduleRecord& row) {
  return row.covered.time_since_epoch() / std::chrono::seconds{row.schedule.expression.at(2) - '0'};
}

}  // namespace

void CronRules::check(const Chapter& chapter) {
  Clock& clock = clocks_.at(chapter.state.shard);
  clock.latest = std::max(clock.latest, chapter.now().wall);
  clock.set_back |= clock.latest - chapter.now().wall > 1min;
  for (const auto& [key, value] : chapter.written) {
    if (key.front() == 'C' && value) check_row(chapter, decode_stored<ScheduleRecord>(*value));
  }
  for (const Chapter::Change& change : chapter.changes) {
    if (!change.before && change.life.cause().starts_with(cron_cause)) check_job(change.life);
  }
}

void CronRules::audit() const {
  for (const auto& [name, known] : schedules_) {
    require(
        known.row.schedule.overlap == Overlap::skip || known.jobs.size() >= known.row.tally.fired,
        "schedule {} has fired without a job", name);
  }
}

void CronRules::check_row(const Chapter& chapter, ScheduleRecord row) {
  Known& known = schedules_[row.schedule.name];
  const ScheduleRecord& before = known.row;
  if (before.number != row.number) {
    known.remade |= before.number != 0;
  } else if (before.covered <= row.covered && row.covered <= chapter.now().wall) {
    require(times_dealt_with(row.tally) - times_dealt_with(before.tally) ==
                times_covered(row) - times_covered(before),
            "schedule {} has not counted each of its times once", row.schedule.name);
  }
  known.row = std::move(row);
}

/// Its cause is "schedule 'NAME' at TIME".
void CronRules::check_job(const Life& life) {
  const std::string& cause = life.cause();
  const std::string name = cause.substr(cron_cause.size(), cause.rfind('\'') - cron_cause.size());
  const WallTime time = parse_time(cause.substr(cause.rfind(' ') + 1)).value_or(last_time);
  const Clock& clock = clocks_[shard_of_queue(name, static_cast<ShardId>(clocks_.size()))];
  Known& known = schedules_[name];
  require(time <= clock.latest, "{} fired early", cause);
  require(!known.jobs.contains(time) || clock.set_back || known.remade, "{} fired twice", cause);
  known.jobs.insert(time);
  world_.saw(Sight::cron_fired);
}

}  // namespace muster::simulation
