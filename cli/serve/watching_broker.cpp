#include "cli/serve/watching_broker.hpp"

#include <algorithm>

namespace muster::cli {
namespace {

/// Between one fetch that found nothing and the next.
constexpr std::chrono::milliseconds between_fetches{250};
/// Workers send a heartbeat at least every second.
constexpr std::chrono::seconds between_heartbeats{3};
constexpr std::chrono::hours longest_wait{24};

/// Null if it never waits.
std::optional<runtime::Millis>* wait_of(runtime::Operation& operation) {
  const auto of = [](auto& request) -> std::optional<runtime::Millis>* {
    if constexpr (requires { request.wait; }) return &request.wait;
    return nullptr;
  };
  auto* of_topic = std::get_if<runtime::TopicFetch>(&operation);
  return of_topic != nullptr ? std::visit(of, *of_topic) : std::visit(of, operation);
}

}  // namespace

void WatchingBroker::submit(std::vector<actors::Call> calls) {
  std::vector<Deadline> deadlines;
  for (actors::Call& call : calls) {
    for (runtime::Operation& operation : call.operations) {
      if (auto* command = std::get_if<runtime::Command>(&operation)) note_command(*command);
      if (const auto* fetch = std::get_if<runtime::Fetch>(&operation)) follow_fetch(call, *fetch);
      std::optional<runtime::Millis>* wait = wait_of(operation);
      if (wait == nullptr || *wait <= runtime::Millis{0}) continue;
      deadlines.emplace_back(RealClock::now() + std::min<runtime::Millis>(**wait, longest_wait),
                             call.id);
      wait->reset();
    }
  }
  inner_->submit(std::move(calls));
  // Only now, since stopping a call that the broker has not seen does nothing.
  if (deadlines.empty()) return;
  const std::lock_guard lock{mutex_};
  deadlines_.insert(deadlines.begin(), deadlines.end());
  deadlines_changed_.notify_one();
}

std::vector<WatchingBroker::Source> WatchingBroker::worked() {
  const std::lock_guard lock{mutex_};
  std::erase_if(fetches_, [now = RealClock::now()](const auto& each) {
    return each.second.waiting == 0 && each.second.expected_until < now;
  });
  std::vector<Source> sources;
  sources.reserve(fetches_.size());
  for (const auto& [source, fetches] : fetches_) sources.push_back(source);
  return sources;
}

void WatchingBroker::forget_absent_workers() {
  const std::lock_guard lock{mutex_};
  std::erase_if(fetches_, [](const auto& each) { return each.second.waiting == 0; });
}

std::vector<runtime::JobRef> WatchingBroker::kept_leases() {
  const std::lock_guard lock{mutex_};
  std::erase_if(heartbeats_, [since = RealClock::now() - between_heartbeats](const auto& each) {
    return each.second.second < since;
  });
  std::vector<runtime::JobRef> tokens;
  tokens.reserve(heartbeats_.size());
  for (const auto& [text, heartbeat] : heartbeats_) tokens.push_back(heartbeat.first);
  return tokens;
}

std::uint64_t WatchingBroker::steps() {
  const std::lock_guard lock{mutex_};
  return steps_;
}

void WatchingBroker::note_command(runtime::Command& command) {
  const std::lock_guard lock{mutex_};
  if (const auto* heartbeat = std::get_if<runtime::Heartbeat>(&command))
    heartbeats_[to_string(heartbeat->job)] = {heartbeat->job, RealClock::now()};
  auto* exchange = std::get_if<runtime::Exchange>(&command);
  // A reservation for the keeper would never run out.
  if (exchange != nullptr) exchange->keeper.offered_first = false;
  if (std::holds_alternative<runtime::Step>(command) || (exchange && !exchange->values.empty()))
    ++steps_;
}

void WatchingBroker::follow_fetch(actors::Call& call, const runtime::Fetch& fetch) {
  if (fetch.wait == runtime::Millis{0}) return;  // It may be the test's own, which is no worker.
  std::vector<Source> sources;
  const std::lock_guard lock{mutex_};
  for (const std::string& queue : fetch.lease.queues)
    ++fetches_[sources.emplace_back(Source{queue, fetch.match})].waiting;
  call.done = [this, sources, done = std::move(call.done)](std::vector<runtime::Reply> replies) {
    const auto* leased = std::get_if<runtime::Leased>(&replies.back());
    const bool is_at_work = leased != nullptr && !leased->grants.empty();
    std::unique_lock relocked{mutex_};
    for (const Source& source : sources) {
      Fetches& fetches = fetches_[source];
      --fetches.waiting;
      fetches.expected_until =
          is_at_work ? RealClock::time_point::max() : RealClock::now() + between_fetches;
    }
    relocked.unlock();
    done(std::move(replies));
  };
}

void WatchingBroker::end_waits(const std::stop_token& closing) {
  std::unique_lock lock{mutex_};
  while (deadlines_changed_.wait(lock, closing, [this] { return !deadlines_.empty(); }) &&
         !closing.stop_requested()) {
    const Deadline first = *deadlines_.begin();
    const auto is_overtaken = [&] { return *deadlines_.begin() != first; };
    if (deadlines_changed_.wait_until(lock, closing, first.first, is_overtaken)) continue;
    deadlines_.erase(first);
    lock.unlock();
    inner_->stop_waiting(first.second);
    lock.lock();
  }
}

}  // namespace muster::cli
