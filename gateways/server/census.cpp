#include "gateways/server/census.hpp"

#include <algorithm>
#include <utility>

#include "gateways/server/limits.hpp"
#include "protocol/operations/queues.hpp"

namespace muster::gateway {
namespace {

using KeptQueue = std::pair<Sample::Key, Vitals>;

std::uint64_t per_minute(std::uint64_t now, std::uint64_t before, runtime::Micros span) {
  // A queue that was forgotten and made again counts from zero.
  const auto growth = static_cast<double>(now >= before ? now - before : now);
  return static_cast<std::uint64_t>(growth * 60e6 / static_cast<double>(span.count()));
}

/// For a queue that the last reading, `since` ago, did not have. If it is older than that it has
/// woken up, and all that is known to be new is the work that it has now.
Flow flow_before(const CountedQueue& queue, runtime::Micros since) {
  if (queue.age <= since + Census::step) return {};
  const Vitals& now = queue.vitals;
  return {queue.flow.in - std::min(queue.flow.in, now.ready + now.running),
          queue.flow.out - std::min(queue.flow.out, now.running)};
}

void carry_timings(CountedQueue& queue, const CountedQueue& earlier, bool new_window) {
  if (queue.timings && earlier.timings && *queue.timings == *earlier.timings)
    queue.timings = earlier.timings;
  if (queue.age + Census::step < earlier.age) return;  // It was deleted, and has been made again.
  queue.before_last_window = new_window ? earlier.before_this_window : earlier.before_last_window;
  queue.before_this_window = new_window ? queue.timings : earlier.before_this_window;
}

/// With a `span`, the rates are worked out anew. Without, they stay as they were: over the moment
/// between two viewers' readings they would be noise.
void carry_rates(Reading& reading, const Reading& earlier, std::optional<runtime::Micros> span,
                 bool new_window) {
  auto next = earlier.queues.begin();
  for (CountedQueue& queue : reading.queues) {
    while (next != earlier.queues.end() && next->name < queue.name) ++next;
    const bool seen = next != earlier.queues.end() && next->name == queue.name;
    if (seen) carry_timings(queue, *next, new_window);
    const Flow before =
        seen ? next->sampled_flow : flow_before(queue, reading.began - earlier.began);
    if (span) {
      queue.vitals.in_per_minute = per_minute(queue.flow.in, before.in, *span);
      queue.vitals.out_per_minute = per_minute(queue.flow.out, before.out, *span);
    } else {
      queue.vitals.in_per_minute = seen ? next->vitals.in_per_minute : 0;
      queue.vitals.out_per_minute = seen ? next->vitals.out_per_minute : 0;
      queue.sampled_flow = before;
    }
  }
}

bool is_busier(const KeptQueue& left, const KeptQueue& right) {
  const auto weight = [](const Vitals& vitals) {
    return vitals.ready + vitals.running + vitals.in_per_minute + vitals.out_per_minute;
  };
  // The key breaks ties, so that the same queues are kept from one sample to the next.
  return std::pair{weight(left.second), left.first} > std::pair{weight(right.second), right.first};
}

}  // namespace

CountedQueue::CountedQueue(const runtime::QueueInfo& info)
    : name(info.name),
      counts(info.counts),
      pause(info.pause),
      blocked(info.blocked),
      actors(protocol::has_actors(info) ? std::optional{*info.actors} : std::nullopt),
      vitals{.ready = counts[runtime::Status::ready],
             .running = counts[runtime::Status::running],
             .oldest_ready = info.oldest_ready},
      age(info.age),
      flow{info.jobs_in, info.jobs_out},
      sampled_flow(flow),
      timings(info.timings ? std::make_shared<runtime::Timings>(*info.timings) : nullptr) {}

runtime::Timings CountedQueue::lately() const {
  if (!timings) return {};
  return before_last_window ? timings->since(*before_last_window) : *timings;
}

std::optional<Vitals> Sample::of(Key queue) const {
  const auto found = std::ranges::lower_bound(queues, queue, {}, &KeptQueue::first);
  if (found != queues.end() && found->first == queue) return found->second;
  return complete ? std::optional{Vitals{}} : std::nullopt;
}

void Census::read(runtime::Millis max_age, Reader reader) {
  const runtime::Instant since = steady_now() - max_age;
  std::unique_lock lock{mutex_};
  if (const auto reading = latest_; reading && reading->began >= since) {
    lock.unlock();
    return reader(reading);
  }
  waiters_.push_back({since, std::move(reader)});
  if (demand_) demand_();
}

Census::History Census::history(std::size_t most) const {
  const std::lock_guard lock{mutex_};
  return {history_.end() - static_cast<std::ptrdiff_t>(std::min(most, history_.size())),
          history_.end()};
}

void Census::watch(std::string_view queue) {
  const Sample::Key key = Sample::key_of(queue);
  const std::lock_guard lock{mutex_};
  std::erase(watched_, key);
  watched_.push_back(key);
  if (watched_.size() > limits::watched_queues) watched_.pop_front();
}

void Census::on_demand(std::function<void()> demand) {
  const std::lock_guard lock{mutex_};
  demand_ = std::move(demand);
  if (demand_ && !waiters_.empty()) demand_();
}

void Census::record(Reading reading) {
  std::shared_ptr<const Sample> sample;
  if (!reading.error) {
    const runtime::Micros span = reading.began - counted_from_;
    const bool is_due = span >= step;
    const bool new_window = !last_good_ || reading.began - window_began_ >= window;
    if (new_window) window_began_ = reading.began;
    if (last_good_) {
      carry_rates(reading, *last_good_, is_due ? std::optional{span} : std::nullopt, new_window);
      if (is_due) sample = sample_of(reading);
    }
    if (is_due || !last_good_) counted_from_ = reading.began;
  }
  const auto shared = std::make_shared<const Reading>(std::move(reading));
  if (!shared->error) last_good_ = shared;

  std::vector<Waiter> served;
  {
    const std::lock_guard lock{mutex_};
    latest_ = shared;
    if (sample) history_.push_back(std::move(sample));
    if (history_.size() > limits::census_samples) history_.pop_front();
    for (Waiter& waiter : std::exchange(waiters_, {}))
      (waiter.since <= shared->began ? served : waiters_).push_back(std::move(waiter));
    if (demand_ && !waiters_.empty()) demand_();
  }
  for (const Waiter& waiter : served) waiter.reader(shared);
}

std::shared_ptr<const Sample> Census::sample_of(const Reading& reading) const {
  std::unique_lock lock{mutex_};
  std::vector<Sample::Key> watched{watched_.begin(), watched_.end()};
  lock.unlock();
  std::ranges::sort(watched);

  Sample sample{.at = std::chrono::floor<runtime::Micros>(std::chrono::system_clock::now())};
  std::vector<KeptQueue> others;
  for (const CountedQueue& queue : reading.queues) {
    sample.total += queue.vitals;
    const Sample::Key key = Sample::key_of(queue.name);
    if (std::ranges::binary_search(watched, key)) {
      sample.queues.emplace_back(key, queue.vitals);
    } else if (queue.vitals != Vitals{}) {
      others.emplace_back(key, queue.vitals);
    }
  }
  const auto kept = static_cast<std::ptrdiff_t>(std::min(others.size(), limits::charted_queues));
  std::nth_element(others.begin(), others.begin() + kept, others.end(), is_busier);
  sample.complete = reading.complete && others.size() <= limits::charted_queues;
  sample.queues.insert(sample.queues.end(), others.begin(), others.begin() + kept);
  std::ranges::sort(sample.queues, {}, &KeptQueue::first);
  return std::make_shared<const Sample>(std::move(sample));
}

}  // namespace muster::gateway
