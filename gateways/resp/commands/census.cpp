// Commands that rank and chart queues, from the node's census.

#include "gateways/server/census.hpp"

#include <algorithm>
#include <array>

#include "gateways/resp/commands/records.hpp"
#include "gateways/resp/table.hpp"
#include "gateways/server/limits.hpp"
#include "runtime/model/text.hpp"

namespace muster::resp {
namespace {

using namespace runtime;
using Measure = std::function<std::uint64_t(const CountedQueue&)>;

constexpr std::size_t trend_samples = 30;

std::optional<Measure> find_measure(std::string_view figure) {
  using Queue = const CountedQueue&;
  using Number = std::uint64_t;
  if (const auto status = parse_status(figure))
    return [status = *status](Queue queue) { return queue.counts[status]; };
  static constexpr auto measures = std::to_array<std::pair<std::string_view, Number (*)(Queue)>>({
      {"name", [](Queue) -> Number { return 0; }},
      {"in-per-minute", [](Queue queue) { return queue.vitals.in_per_minute; }},
      {"out-per-minute", [](Queue queue) { return queue.vitals.out_per_minute; }},
      {"oldest-ready-ms", [](Queue queue) -> Number { return queue.vitals.oldest_ready.count(); }},
      {"failing", [](Queue queue) -> Number { return queue.counts[Status::dead] > 0 ? 1 : 0; }},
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
         if (queue.pause != Pause{}) return UINT64_MAX;
         return queue.vitals.running + queue.blocked == 0 ? queue.vitals.oldest_ready.count() : 0;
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

/// A plan that answers with `format(response, reading)`.
template <class Format>
Plan with_reading(const Host& host, Millis max_age, Format format) {
  if (!host.census) return refuse({ErrorCode::invalid, "an embedded node takes no census"});
  const auto kept = std::make_shared<std::shared_ptr<const Reading>>();
  return by_itself(answer([kept, max_age, format](Response& response) {
    if (response.replies.empty()) {
      return await(response, kept, std::bind_front(&Census::read, response.host.census, max_age));
    }
    const Reading& reading = **kept;
    reading.error ? response.out.error(*reading.error) : format(response, reading);
  }));
}

void write_figures(Writer& out, const StatusCounts& counts, const Vitals& vitals) {
  for (const Status status : all_statuses) out.field(name(status), counts[status]);
  out.field("in-per-minute", vitals.in_per_minute);
  out.field("out-per-minute", vitals.out_per_minute);
  out.field("oldest-ready-ms", vitals.oldest_ready.count());
}
constexpr std::size_t figure_fields = status_count + 3;

void write_counted(Writer& out, const CountedQueue& queue, const Census::History& history) {
  out.array(2 * (6 + figure_fields));
  out.field("name", queue.name);
  out.field("pause", pause_name(queue.pause));
  out.field("blocked", queue.blocked);
  out.field("jobs-in", queue.flow.in);
  out.field("jobs-out", queue.flow.out);
  write_figures(out, queue.counts, queue.vitals);
  std::vector<std::uint64_t> trend;
  const Sample::Key key = Sample::key_of(queue.name);
  for (const auto& sample : history) {
    if (const auto vitals = sample->of(key)) trend.push_back(vitals->ready);
  }
  trend.push_back(queue.vitals.ready);
  out.bulk("trend");
  out.array(trend.size());
  for (const std::uint64_t ready : trend) out.integer(ready);
}

struct Ranking {
  std::string part;
  Measure measure = [](const CountedQueue&) { return 0U; };
  bool reversed = false;
  std::size_t skip = 0;
  std::size_t count = 50;

  void operator()(Response& response, const Reading& reading) const {
    const auto permit = response.confinement();
    StatusCounts counts;
    Vitals vitals;
    std::uint64_t blocked = 0;
    // The greatest come first, and equals in the reading's order, which is by name.
    std::vector<std::pair<std::uint64_t, std::size_t>> ranks;
    for (std::size_t i = 0; i < reading.queues.size(); ++i) {
      const CountedQueue& queue = reading.queues[i];
      if (!has_part(queue.name, part) || (permit && !permit->covers(queue.name))) continue;
      counts += queue.counts;
      vitals += queue.vitals;
      blocked += queue.blocked;
      ranks.emplace_back(UINT64_MAX - measure(queue), i);
    }
    const std::size_t first = std::min(skip, ranks.size());
    const std::size_t last = std::min(first + count, ranks.size());
    std::partial_sort(ranks.begin(), ranks.begin() + static_cast<std::ptrdiff_t>(last), ranks.end(),
                      [this](const auto& left, const auto& right) {
                        return reversed ? right < left : left < right;
                      });
    Vitals later;
    for (std::size_t i = last; i < ranks.size(); ++i)
      later += reading.queues[ranks[i].second].vitals;

    Writer& out = response.out;
    out.array(2 * (5 + figure_fields));
    out.field("matching", ranks.size());
    out.field("complete", reading.complete ? 1 : 0);
    write_figures(out, counts, vitals);
    out.field("blocked", blocked);
    out.field("later-oldest-ready-ms", later.oldest_ready.count());
    out.bulk("queues");
    out.array(last - first);
    const Census::History history = response.host.census->history(trend_samples);
    for (std::size_t i = first; i < last; ++i)
      write_counted(out, reading.queues[ranks[i].second], history);
  }
};

constexpr Millis usual_max_age{2000};

Plan rank_queues(Arguments& arguments, const Host& host) {
  Ranking ranking;
  Millis max_age = usual_max_age;
  while (arguments.more()) {
    if (arguments.accept("NAME")) {
      ranking.part = arguments.text("NAME");
    } else if (arguments.accept("SORT")) {
      if (auto measure = find_measure(arguments.text("SORT"))) {
        ranking.measure = std::move(*measure);
      } else {
        arguments.refuse_value("SORT",
                               "a status, name, in-per-minute, out-per-minute, oldest-ready-ms, "
                               "failing, load, busy or stalled");
      }
    } else if (arguments.accept("REVERSE")) {
      ranking.reversed = true;
    } else if (arguments.accept("SKIP")) {
      ranking.skip = arguments.number("SKIP");
    } else if (arguments.accept("COUNT")) {
      ranking.count = arguments.number("COUNT", 0, limits::ranked_queues);
    } else if (arguments.accept("MAXAGE")) {
      max_age = arguments.duration("MAXAGE");
    } else {
      arguments.refuse_unknown();
    }
  }
  return with_reading(host, max_age, std::move(ranking));
}

/// Leaves out the samples for which `pick` gives nothing.
void write_trend(Response& response,
                 const std::function<std::optional<Vitals>(const Sample&)>& pick) {
  std::vector<std::pair<WallTime, Vitals>> points;
  for (const auto& sample : response.host.census->history()) {
    if (const auto vitals = pick(*sample)) points.emplace_back(sample->at, *vitals);
  }
  Writer& out = response.out;
  out.array(points.size());
  for (const auto& [at, vitals] : points) {
    out.array(6);
    out.integer(std::chrono::floor<Millis>(at.time_since_epoch()).count());
    out.integer(vitals.ready);
    out.integer(vitals.running);
    out.integer(vitals.in_per_minute);
    out.integer(vitals.out_per_minute);
    out.integer(vitals.oldest_ready.count());
  }
}

void write_total_trend(Response& response, const Reading& reading) {
  const auto permit = response.confinement();
  if (!permit) return write_trend(response, [](const Sample& sample) { return sample.total; });
  std::vector<Sample::Key> covered;
  for (const CountedQueue& queue : reading.queues) {
    if (permit->covers(queue.name)) covered.push_back(Sample::key_of(queue.name));
  }
  std::ranges::sort(covered);
  write_trend(response, [&covered](const Sample& sample) -> std::optional<Vitals> {
    Vitals sum;
    std::size_t found = 0;
    for (const auto& [key, vitals] : sample.queues) {
      if (!std::ranges::binary_search(covered, key)) continue;
      sum += vitals;
      ++found;
    }
    return sample.complete || found == covered.size() ? std::optional{sum} : std::nullopt;
  });
}

Plan chart_queues(Arguments& arguments, const Host& host) {
  // Any reading will do, since it only says which queues there are.
  if (!arguments.accept("QUEUE")) return with_reading(host, max_duration, write_total_trend);
  return with_reading(
      host, max_duration,
      [queue = std::string{arguments.text("QUEUE")}](Response& response, const Reading&) {
        if (const auto permit = response.confinement(); permit && !permit->covers(queue))
          return response.out.error(not_covered_error(queue));
        response.host.census->watch(queue);
        write_trend(response,
                    [key = Sample::key_of(queue)](const Sample& sample) { return sample.of(key); });
      });
}

constexpr auto census_rows = std::to_array<CommandSpec>({
    {"QTOP", 0, any, rank_queues,
     "[NAME text] [SORT figure] [REVERSE] [SKIP n] [COUNT n] [MAXAGE d]",
     "Rank the queues, with their rates and totals"},
    {"QTREND", 0, 2, chart_queues, "[QUEUE queue]",
     "List the last hour's depth, rates and latency"},
});

}  // namespace

constexpr CommandGroup census_commands{"census", census_rows};

}  // namespace muster::resp
