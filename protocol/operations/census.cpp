#include "protocol/operations/census.hpp"

#include <array>

#include "protocol/table.hpp"

namespace muster::protocol {
namespace {

void reply_rates(ReplyVisitor& out, Vitals& vitals) {
  out.field("in-per-minute", vitals.in_per_minute);
  out.field("out-per-minute", vitals.out_per_minute);
  out.field("oldest-ready-ms", vitals.oldest_ready);
}

void reply_performance(ReplyVisitor& out, Performance& lately) {
  out.field("wait-p50-ms", lately.wait_p50);
  out.field("wait-p95-ms", lately.wait_p95);
  out.field("run-p50-ms", lately.run_p50);
  out.field("run-p95-ms", lately.run_p95);
  out.field("successes", lately.successes);
  out.field("failures", lately.failures);
}

void reply_ranked(ReplyVisitor& out, RankedQueue& queue) {
  out.record();
  out.field("name", queue.name);
  out.field("pause", queue.pause);
  out.field("blocked", queue.blocked);
  out.field("jobs-in", queue.jobs_in);
  out.field("jobs-out", queue.jobs_out);
  out.counts(queue.counts);
  reply_rates(out, queue.vitals);
  out.list("trend", queue.trend);
  out.field("actors", queue.actors);
  reply_performance(out, queue.lately);
  out.field("workers", queue.workers);
  out.field("slots", queue.slots);
}

}  // namespace

Vitals& Vitals::operator+=(const Vitals& other) {
  ready += other.ready;
  running += other.running;
  in_per_minute += other.in_per_minute;
  out_per_minute += other.out_per_minute;
  oldest_ready = std::max(oldest_ready, other.oldest_ready);
  return *this;
}

Performance performance_of(const runtime::Timings& timings) {
  return {timings.wait.percentile(50),         timings.wait.percentile(95),
          timings.run.percentile(50),          timings.run.percentile(95),
          timings[runtime::Status::succeeded], timings.failed_attempts};
}

constexpr Spec<RankQueues, Ranking> rank_queues{
    {.command = "QTOP",
     .summary = "Rank the queues, with their rates and totals",
     .roles = readers,
     .scope = Scope::named,
     .route = {"rankQueues", "GET /queue-ranking"}},
    [](Parameters& in, RankQueues& rank) {
      in.option<Text>("NAME text", rank.name_part);
      in.option<Text>("SORT figure", rank.figure);
      in.flag("REVERSE", rank.reversed);
      in.option<Number<>>("SKIP n", rank.skip);
      in.option<Number<0, most_ranked_queues>>("COUNT n", rank.count);
      in.option<Duration>("MAXAGE d", rank.max_age);
    },
    [](ReplyVisitor& out, Ranking& ranking) {
      out.record();
      out.field("matching", ranking.matching);
      out.zero_or_one("complete", ranking.complete);
      out.counts(ranking.counts);
      reply_rates(out, ranking.vitals);
      out.field("blocked", ranking.blocked);
      out.field("later-oldest-ready-ms", ranking.later_oldest_ready);
      out.list("queues", ranking.queues, reply_ranked);
      reply_performance(out, ranking.lately);
    },
    by_planner};

constexpr Spec<ChartQueues, std::vector<TrendPoint>> get_trend{
    {.command = "QTREND",
     .summary = "List the last hour's depth, rates and latency",
     .roles = readers,
     .scope = Scope::named,
     .route = {"getTrend", "GET /queue-trend"}},
    [](Parameters& in, ChartQueues& chart) {
      in.option<Text>("QUEUE queue", chart.queue).naming(Names::queue);
    },
    [](ReplyVisitor& out, std::vector<TrendPoint>& points) {
      out.list("samples", points, [](ReplyVisitor& item, TrendPoint& point) {
        item.tuple();
        item.time<runtime::Millis>("at", point.at);
        item.field("ready", point.vitals.ready);
        item.field("running", point.vitals.running);
        reply_rates(item, point.vitals);
      });
    },
    by_planner};

constexpr auto census_specs = std::to_array<const AnySpec*>({&rank_queues, &get_trend});
constexpr Group census_operations{"census", census_specs};

}  // namespace muster::protocol
