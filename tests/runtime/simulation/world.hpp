#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "runtime/model/random.hpp"
#include "runtime/model/time.hpp"
#include "tests/runtime/simulation/sights.hpp"

namespace muster::simulation {

using namespace runtime;
using namespace std::chrono_literals;

/// Ends the run unless a promise of the product holds.
template <class... Args>
void require(bool holds, fmt::format_string<Args...> broken, Args&&... args) {
  if (!holds) throw std::runtime_error{fmt::format(broken, std::forward<Args>(args)...)};
}

/// Virtual time, and the one source of chance. Nothing else may decide what happens in a run.
class World {
 public:
  World(std::uint64_t seed, bool tracing) : random_(seed), tracing_(tracing) {}

  [[nodiscard]] Micros now() const { return now_; }
  /// Events that are due at the same time run in the order in which they were planned.
  void after(Micros delay, std::function<void()> event);
  void run_for(Micros duration);

  std::uint64_t draw() { return random_.next(); }
  std::uint64_t below(std::uint64_t bound) { return random_.below(bound); }
  /// Never true for zero.
  bool one_in(std::uint64_t times) { return times != 0 && below(times) == 0; }
  Micros between(Micros least, Micros most) {
    return least + Micros{below((most - least).count() + 1)};
  }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }

  void saw(Sight sight) { ++sightings_.at(static_cast<std::size_t>(sight)); }
  [[nodiscard]] const Sightings& sightings() const { return sightings_; }

  /// The digest covers the time of every event, and whatever is mixed in.
  void mix(std::uint64_t value) { digest_ = Random{digest_ ^ value}.next(); }
  [[nodiscard]] std::uint64_t digest() const { return digest_; }

  [[nodiscard]] bool tracing() const { return tracing_; }
  template <class... Args>
  void trace(fmt::format_string<Args...> what, Args&&... args) const {
    if (tracing_) print(fmt::format(what, std::forward<Args>(args)...));
  }

 private:
  struct Event {
    Micros due;
    std::uint64_t order;
    std::function<void()> run;
  };

  void print(std::string_view line) const;

  Random random_;
  bool tracing_;
  Micros now_{0};
  std::vector<Event> events_;  // A heap.
  std::uint64_t planned_ = 0;
  std::uint64_t digest_ = 0;
  Sightings sightings_{};
};

}  // namespace muster::simulation
