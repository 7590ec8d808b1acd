#include "tests/runtime/simulation/world.hpp"

#include <algorithm>

namespace muster::simulation {
namespace {

constexpr auto later = [](const auto& one, const auto& other) {
  return one.due != other.due ? one.due > other.due : one.order > other.order;
};

}  // namespace

void World::after(Micros delay, std::function<void()> event) {
  events_.push_back({now_ + delay, ++planned_, std::move(event)});
  std::push_heap(events_.begin(), events_.end(), later);
}

void World::run_for(Micros duration) {
  const Micros end = now_ + duration;
  while (!events_.empty() && events_.front().due <= end) {
    std::pop_heap(events_.begin(), events_.end(), later);
    const Event event = std::move(events_.back());
    events_.pop_back();
    now_ = event.due;
    mix(now_.count());
    event.run();
  }
  now_ = end;
}

void World::print(std::string_view line) const {
  fmt::print("{:3}.{:06} {}\n", now_.count() / 1'000'000, now_.count() % 1'000'000, line);
}

}  // namespace muster::simulation
