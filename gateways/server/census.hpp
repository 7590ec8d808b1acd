#pragma once

// The node reads the live queues every few seconds, and keeps the latest reading and an hour of
// history in memory. So a chart has a past, and any number of viewers cost one scan between them.

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/operations/census.hpp"

namespace muster::gateway {

using protocol::Vitals;

/// A queue's `jobs_in` and `jobs_out`.
struct Flow {
  std::uint64_t in = 0;
  std::uint64_t out = 0;
};

/// Readings share those that have not changed. Null is all zeros.
using SharedTimings = std::shared_ptr<const runtime::Timings>;

struct CountedQueue {
  explicit CountedQueue(const runtime::QueueInfo& info);

  /// Of the last one or two `Census::window`s. If the census has not seen the queue for so long,
  /// of its whole life.
  [[nodiscard]] runtime::Timings lately() const;

  std::string name;
  runtime::StatusCounts counts;
  runtime::Pause pause;
  std::uint32_t blocked = 0;
  std::optional<std::uint64_t> actors;  ///< Set for an actors' queue.
  Vitals vitals;
  runtime::Millis age{0};
  Flow flow;
  Flow sampled_flow;  ///< As of the latest sample of the history, from which the next rates count.
  SharedTimings timings;
  SharedTimings before_this_window;
  SharedTimings before_last_window;
  std::uint64_t workers = 0;  ///< As in `protocol::RankedQueue`, as is the next.
  std::uint64_t slots = 0;
};

/// One scan of the queues.
struct Reading {
  runtime::Instant began;
  std::optional<runtime::Error> error;  ///< If there is one, there are no queues.
  std::vector<CountedQueue> queues;     ///< By name.
  bool complete = true;                 ///< It has left out none for their number.
};

/// One sample of the history.
struct Sample {
  /// Stands for a queue's name, which may be long.
  enum class Key : std::size_t {};
  static Key key_of(std::string_view name) { return Key{std::hash<std::string_view>{}(name)}; }

  /// Nothing if the queue was not among those that were kept.
  [[nodiscard]] std::optional<Vitals> of(Key queue) const;

  runtime::WallTime at;
  Vitals total;
  std::vector<std::pair<Key, Vitals>> queues;  ///< By key.
  bool complete = true;                        ///< Every other queue had nothing but zeros.
};

/// Thread-safe. It outlives the actor that takes the readings.
class Census {
 public:
  using History = std::vector<std::shared_ptr<const Sample>>;
  /// It must neither block nor throw.
  using Reader = std::function<void(std::shared_ptr<const Reading>)>;

  static constexpr std::chrono::seconds step{5};
  static constexpr std::chrono::minutes window{5};

  /// Calls `reader` once, on any thread, with a reading that is no older than `max_age` is now.
  void read(runtime::Millis max_age, Reader reader);
  /// The latest samples, oldest first.
  [[nodiscard]] History history(std::size_t most = SIZE_MAX) const;
  /// Has the history keep this queue, even if it is not among the busiest.
  void watch(std::string_view queue);

  // For the one who takes the readings.

  /// `demand` runs whenever a reader begins to wait, and now if one does. It may be empty.
  void on_demand(std::function<void()> demand);
  void record(Reading reading);

 private:
  struct Waiter {
    runtime::Instant since;
    Reader reader;
  };

  std::shared_ptr<const Sample> sample_of(const Reading& reading) const;

  mutable std::mutex mutex_;
  std::shared_ptr<const Reading> latest_;
  std::deque<std::shared_ptr<const Sample>> history_;
  std::deque<Sample::Key> watched_;
  std::vector<Waiter> waiters_;
  std::function<void()> demand_;

  // Only `record` uses these.
  std::shared_ptr<const Reading> last_good_;
  runtime::Instant counted_from_;
  runtime::Instant window_began_;
};

inline runtime::Instant steady_now() {
  return std::chrono::floor<runtime::Micros>(std::chrono::steady_clock::now());
}

}  // namespace muster::gateway
