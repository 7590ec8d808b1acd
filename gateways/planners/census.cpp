// Planners that rank and chart queues, from the node's census.

#include "gateways/server/census.hpp"

#include <algorithm>
#include <array>

#include "gateways/planners/planners.hpp"
#include "gateways/planners/reports.hpp"

namespace muster::gateway {
namespace {

using runtime::equal_ignoring_case;
using runtime::Status;
using Measure = std::function<std::uint64_t(const CountedQueue&)>;

constexpr std::size_t trend_samples = 30;

/// Those without a figure come last.
std::uint64_t percentile_of(const runtime::Histogram& times, unsigned percent) {
  return times.percentile(percent).value_or(runtime::Millis{-1}).count() + 1;
}

std::optional<Measure> find_measure(std::string_view figure) {
  using Queue = const CountedQueue&;
  using Number = std::uint64_t;
  if (const auto status = runtime::parse_status(figure))
    return [status = *status](Queue queue) { return queue.counts[status]; };
  static constexpr auto measures = std::to_array<std::pair<std::string_view, Number (*)(Queue)>>({
      {"name", [](Queue) -> Number { return 0; }},
      {"in-per-minute", [](Queue queue) { return queue.vitals.in_per_minute; }},
      {"out-per-minute", [](Queue queue) { return queue.vitals.out_per_minute; }},
      {"oldest-ready-ms", [](Queue queue) -> Number { return queue.vitals.oldest_ready.count(); }},
      {"wait-p50-ms", [](Queue queue) { return percentile_of(queue.lately().wait, 50); }},
      {"wait-p95-ms", [](Queue queue) { return percentile_of(queue.lately().wait, 95); }},
      {"run-p50-ms", [](Queue queue) { return percentile_of(queue.lately().run, 50); }},
      {"run-p95-ms", [](Queue queue) { return percentile_of(queue.lately().run, 95); }},
      {"failure-rate",
       [](Queue queue) -> Number {
         const runtime::Timings lately = queue.lately();
         const Number attempts = lately.failed_attempts + lately[Status::succeeded];
         return lately.failed_attempts == 0 ? 0 : 1 + lately.failed_attempts * 1'000'000 / attempts;
       }},
      {"workers", [](Queue queue) { return queue.workers; }},
      {"failing", [](Queue queue) -> Number { return queue.counts[Status::dead] > 0 ? 1 : 0; }},
      {"actors", [](Queue queue) -> Number { return queue.actors ? *queue.actors + 1 : 0; }},
      {"load",
       [](Queue queue) {
         return queue.vitals.ready + queue.vitals.running + queue.counts[Status::dead];
       }},
      {"busy",
       [](Queue queue) {
         return queue.vitals.ready + queue.vitals.running + queue.vitals.out_per_minute;
       }},
      {"stalled",
       [](Queue queue) -> Number {
         if (queue.pause != runtime::Pause{}) return UINT64_MAX;
         const bool unserved = queue.vitals.running + queue.blocked + queue.workers == 0;
         return unserved ? queue.vitals.oldest_ready.count() : 0;
       }},
  });
  for (const auto& [word, measure] : measures) {
    if (equal_ignoring_case(word, figure)) return measure;
  }
  return std::nullopt;
}

bool has_part(std::string_view text, std::string_view part) {
  for (; text.size() >= part.size(); text.remove_prefix(1)) {
    if (equal_ignoring_case(text.substr(0, part.size()), part)) return true;
  }
  return false;
}

/// Gives `next(response, reading)` another turn.
void await_reading(Responder& response, runtime::Millis max_age, auto next) {
  response.await<std::shared_ptr<const Reading>>(
      std::bind_front(&Census::read, response.host.census, max_age),
      [next](Responder& later, const auto& reading) { next(later, *reading); });
}

protocol::RankedQueue ranked(const CountedQueue& queue, const Census::History& history) {
  protocol::RankedQueue row{queue.name,     queue.pause,  queue.blocked, queue.flow.in,
                            queue.flow.out, queue.counts, queue.vitals};
  row.actors = queue.actors;
  row.lately = protocol::performance_of(queue.lately());
  row.workers = queue.workers;
  row.slots = queue.slots;
  if (queue.timings) row.timings = *queue.timings;
  const Sample::Key key = Sample::key_of(queue.name);
  for (const auto& sample : history) {
    if (const auto vitals = sample->of(key)) row.trend.push_back(vitals->ready);
  }
  row.trend.push_back(queue.vitals.ready);
  return row;
}

protocol::Ranking rank(const Responder& response, const protocol::RankQueues& request,
                       const Reading& reading) {
  const auto permit = response.confinement();
  const Measure measure = find_measure(request.figure.value_or("name")).value();
  protocol::Ranking ranking{.complete = reading.complete};
  // The greatest come first, and equals in the reading's order, which is by name.
  std::vector<std::pair<std::uint64_t, std::size_t>> ranks;
  runtime::Timings lately;
  for (std::size_t i = 0; i < reading.queues.size(); ++i) {
    const CountedQueue& queue = reading.queues[i];
    if (!has_part(queue.name, request.name_part) || (permit && !permit->covers(queue.name)))
      continue;
    ranking.counts += queue.counts;
    ranking.vitals += queue.vitals;
    ranking.blocked += queue.blocked;
    if (queue.timings) lately += queue.lately();
    ranks.emplace_back(UINT64_MAX - measure(queue), i);
  }
  ranking.matching = ranks.size();
  ranking.lately = protocol::performance_of(lately);
  const std::size_t first = std::min(request.skip, ranks.size());
  const std::size_t last = std::min(first + request.count.value_or(0), ranks.size());
  std::partial_sort(ranks.begin(), ranks.begin() + static_cast<std::ptrdiff_t>(last), ranks.end(),
                    [&request](const auto& left, const auto& right) {
                      return request.reversed ? right < left : left < right;
                    });
  const Census::History history = response.host.census->history(trend_samples);
  for (std::size_t i = first; i < ranks.size(); ++i) {
    const CountedQueue& queue = reading.queues[ranks[i].second];
    if (i < last) {
      ranking.queues.push_back(ranked(queue, history));
    } else {
      ranking.later_oldest_ready = std::max(ranking.later_oldest_ready, queue.vitals.oldest_ready);
    }
  }
  return ranking;
}

Plan with_census(const Host& host, Respond respond) {
  if (!host.census)
    return refuse({runtime::ErrorCode::invalid, "an embedded node takes no census"});
  return by_itself(answer(std::move(respond)));
}

Plan plan_ranking(protocol::RankQueues& request, const Host& host) {
  if (request.figure && !find_measure(*request.figure)) {
    return refuse({runtime::ErrorCode::invalid,
                   "SORT must be a status, name, in-per-minute, out-per-minute, oldest-ready-ms, "
                   "wait-p50-ms, wait-p95-ms, run-p50-ms, run-p95-ms, failure-rate, workers, "
                   "failing, load, busy, stalled or actors, not '" +
                       runtime::printable(*request.figure, 80) + "'"});
  }
  return with_census(host, [request](Responder& first) {
    await_ranking(first, request,
                  [](Responder& response, runtime::Result<protocol::Ranking> ranking) {
                    if (!ranking) return response.out.refuse(ranking.error());
                    response.reply(protocol::rank_queues, std::move(*ranking));
                  });
  });
}

/// What to chart of a sample. Nothing leaves it out.
using Pick = std::function<std::optional<Vitals>(const Sample&)>;

Pick pick_total(const Permit* permit, const Reading& reading) {
  if (permit == nullptr) return [](const Sample& sample) { return sample.total; };
  std::vector<Sample::Key> covered;
  for (const CountedQueue& queue : reading.queues) {
    if (permit->covers(queue.name)) covered.push_back(Sample::key_of(queue.name));
  }
  std::ranges::sort(covered);
  return [covered](const Sample& sample) -> std::optional<Vitals> {
    Vitals sum;
    std::size_t found = 0;
    for (const auto& [key, vitals] : sample.queues) {
      if (!std::ranges::binary_search(covered, key)) continue;
      sum += vitals;
      ++found;
    }
    return sample.complete || found == covered.size() ? std::optional{sum} : std::nullopt;
  };
}

void reply_trend(Responder& response, const Reading& reading) {
  if (reading.error) return response.out.refuse(*reading.error);
  const auto& queue = protocol::get_trend.request_of(*response.invocation).queue;
  if (queue) response.host.census->watch(*queue);
  const Pick pick =
      queue ? [key = Sample::key_of(*queue)](const Sample& sample) { return sample.of(key); }
            : pick_total(response.confinement().get(), reading);
  std::vector<protocol::TrendPoint> points;
  for (const auto& sample : response.host.census->history()) {
    if (const auto vitals = pick(*sample)) points.push_back({sample->at, *vitals});
  }
  response.reply(protocol::get_trend, std::move(points));
}

Plan plan_trend(protocol::ChartQueues& /*request*/, const Host& host) {
  // Any reading will do, since it only says which queues there are.
  return with_census(
      host, [](Responder& first) { await_reading(first, runtime::max_duration, reply_trend); });
}

constexpr std::array for_census{planned_by<protocol::rank_queues, plan_ranking>(),
                                planned_by<protocol::get_trend, plan_trend>()};

}  // namespace

constexpr std::span<const PlannerEntry> census_planners = for_census;

void await_ranking(Responder& response, const protocol::RankQueues& request,
                   std::function<void(Responder&, runtime::Result<protocol::Ranking>)> next) {
  await_reading(response, request.max_age.value_or(runtime::Millis{0}),
                [request, next = std::move(next)](Responder& later, const Reading& reading) {
                  reading.error ? next(later, *reading.error)
                                : next(later, rank(later, request, reading));
                });
}

}  // namespace muster::gateway
