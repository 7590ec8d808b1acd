#include "runtime/model/timings.hpp"

#include <algorithm>
#include <numeric>

namespace muster::runtime {
namespace {

/// Calls `visit(ours, theirs)` for each count.
void pair_counts(Timings& ours, const Timings& theirs, const auto& visit) {
  for (const auto histogram : {&Timings::wait, &Timings::run}) {
    for (std::size_t i = 0; i <= bucket_bounds.size(); ++i)
      visit((ours.*histogram).buckets.at(i), (theirs.*histogram).buckets.at(i));
    visit((ours.*histogram).sum_micros, (theirs.*histogram).sum_micros);
  }
  for (const Status outcome : outcomes) visit(ours[outcome], theirs[outcome]);
  visit(ours.failed_attempts, theirs.failed_attempts);
}

}  // namespace

void Histogram::observe(Micros time) {
  ++buckets.at(std::ranges::lower_bound(bucket_bounds, time) - bucket_bounds.begin());
  sum_micros += std::max(time, Micros{0}).count();
}

std::uint64_t Histogram::count() const {
  return std::accumulate(buckets.begin(), buckets.end(), std::uint64_t{0});
}

std::optional<Millis> Histogram::percentile(unsigned percent) const {
  if (count() == 0) return std::nullopt;
  if (std::ranges::max(buckets) == count())
    return std::chrono::round<Millis>(Micros{sum_micros / count()});
  double rank = static_cast<double>(count()) * percent / 100;
  Micros from{0};
  for (std::size_t i = 0; i < bucket_bounds.size(); from = bucket_bounds.at(i++)) {
    const auto here = static_cast<double>(buckets.at(i));
    if (here > 0 && rank <= here)
      return std::chrono::round<Millis>(from + (bucket_bounds.at(i) - from) * (rank / here));
    rank -= here;
  }
  return std::chrono::round<Millis>(from);
}

Timings& Timings::operator+=(const Timings& other) {
  pair_counts(*this, other, [](std::uint64_t& ours, std::uint64_t theirs) { ours += theirs; });
  return *this;
}

Timings Timings::since(const Timings& earlier) const {
  Timings growth = *this;
  bool has_restarted = false;
  pair_counts(growth, earlier, [&](std::uint64_t& now, std::uint64_t before) {
    has_restarted |= now < before;
    now -= before;
  });
  return has_restarted ? *this : growth;
}

}  // namespace muster::runtime
