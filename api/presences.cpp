#include "api/presences.hpp"

#include <utility>

#include "muster/error.hpp"

namespace muster::detail {

void Presences::add(const std::string& branch, runtime::WorkerReport worker,
                    std::function<std::uint32_t()> count_running,
                    std::function<void()> stop_fetching) {
  worker.kind = "cpp";
  const std::lock_guard lock{mutex_};
  if (closing_ || by_branch_.contains(branch)) return;
  all_drained_.close();
  by_branch_[branch] = std::make_unique<actors::Presence>(
      actors::Presence::Settings{.worker = std::move(worker),
                                 .count_running = std::move(count_running),
                                 .send = actors::send_through(broker_),
                                 .stop_fetching = std::move(stop_fetching),
                                 .on_drain = [this, branch] { begin_stop(branch); }});
}

void Presences::drain(const std::string& branch) {
  const std::lock_guard lock{mutex_};
  if (const auto found = by_branch_.find(branch); found != by_branch_.end()) found->second->drain();
}

void Presences::remove(const std::string& branch) {
  std::unique_lock lock{mutex_};
  const auto leaving = by_branch_.extract(branch);
  lock.unlock();  // Its end waits for its thread, which may want the lock.
}

void Presences::drain_all() {
  const std::lock_guard lock{mutex_};
  closing_ = true;
  for (const auto& [_, presence] : by_branch_) presence->drain();
}

void Presences::remove_all() {
  std::unique_lock lock{mutex_};
  const auto leaving = std::exchange(by_branch_, {});
  lock.unlock();
  for (const auto& [_, presence] : leaving) presence->leave();
}

void Presences::await_stops() {
  std::unique_lock lock{mutex_};
  const auto stops = std::exchange(stops_, {});
  lock.unlock();
  for (const std::future<void>& stop : stops) stop.wait();
}

void Presences::begin_stop(const std::string& branch) {
  const std::lock_guard lock{mutex_};
  if (closing_ || !by_branch_.contains(branch)) return;
  stops_.remove_if([](const std::future<void>& stop) {
    return stop.wait_for(std::chrono::seconds{0}) == std::future_status::ready;
  });
  stops_.push_back(std::async(std::launch::async, [this, branch] {
    try {
      stop_branch_(branch);
    } catch (const Error&) {
      return;  // The node has stopped meanwhile.
    }
    const std::lock_guard relocked{mutex_};
    if (by_branch_.empty()) all_drained_.open();
  }));
}

}  // namespace muster::detail
