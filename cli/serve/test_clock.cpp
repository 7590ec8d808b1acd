#include "cli/serve/test_clock.hpp"

#include <algorithm>

#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

using runtime::Error;
using runtime::Millis;

// These are in real time.
constexpr std::chrono::microseconds look_again_in{200};
/// Long enough to hear a heartbeat of each handler that is alive.
constexpr Millis stuck_after{1'500};
constexpr Millis settle_timeout{60'000};

Error stopping_error() { return {runtime::ErrorCode::unavailable, "the node is stopping"}; }

}  // namespace

void TestClock::advance(Millis by, Advanced done) {
  std::unique_lock lock{mutex_};
  if (closing_.stop_requested()) {
    lock.unlock();
    return done(stopping_error());
  }
  requests_.emplace_back(by, std::move(done));
  asked_.notify_one();
}

void TestClock::close() {
  std::unique_lock lock{mutex_};
  closing_.request_stop();
  lock.unlock();
  if (mover_.joinable()) mover_.join();
}

void TestClock::serve() {
  std::unique_lock lock{mutex_};
  while (asked_.wait(lock, closing_.get_token(), [this] { return !requests_.empty(); })) {
    const auto [by, done] = std::move(requests_.front());
    requests_.pop_front();
    lock.unlock();
    done(move_clock(by));
    lock.lock();
  }
}

std::optional<Error> TestClock::move_clock(Millis by) {
  if (!clock_->can_advance(by)) {
    return Error{runtime::ErrorCode::too_big,
                 "the clock moves at most " +
                     runtime::format_duration(actors::SteppedClock::longest) + " in all"};
  }
  stuck_.clear();  // The test may have let them go.
  for (Millis left = by;;) {
    if (auto error = settle()) return error;
    if (left == Millis{0}) return std::nullopt;
    const Millis jump = actors::until_next_timer(*broker_, renew_leases(left));
    clock_->advance(jump);
    left -= jump;
  }
}

std::optional<Error> TestClock::settle() {
  using RealClock = std::chrono::steady_clock;
  const auto began = RealClock::now();
  auto moved_at = began;
  std::optional<std::uint64_t> moves;
  for (bool was_idle = false; !closing_.stop_requested();) {
    node_.catch_up();
    const std::vector<std::string> all = actors::queues_matching(*broker_, "*");
    const std::uint64_t moves_now = clients_.steps() + actors::activity_of(*broker_, all).moves;
    const bool moved = std::exchange(moves, moves_now) != moves_now;
    const bool has_ready = actors::activity_of(*broker_, worked_queues()).has_ready;
    std::set<std::string> running = actors::running_jobs(*broker_, all);
    std::erase_if(stuck_, [&](const std::string& job) { return !running.contains(job); });
    // Queues are read one by one, and a follow-up may land in one that has been read. It is then
    // either still there at the next look, or has been fetched.
    const bool is_idle = !has_ready && running == stuck_;
    if (std::exchange(was_idle, is_idle) && is_idle && !moved) return std::nullopt;
    if (is_idle) continue;

    const auto now = RealClock::now();
    if (moved) moved_at = now;
    if (now - moved_at >= stuck_after) {
      stuck_ = std::move(running);
      clients_.forget_absent_workers();
      return std::nullopt;
    }
    if (now - began >= settle_timeout) {
      return Error{{},
                   "jobs have kept running for " + runtime::format_duration(settle_timeout) +
                       ", so the clock has stopped short"};
    }
    std::this_thread::sleep_for(look_again_in);
  }
  return stopping_error();
}

std::vector<std::string> TestClock::worked_queues() {
  std::vector<std::string> names;
  for (const auto& [name, is_glob] : clients_.worked()) {
    const auto own = is_glob ? actors::queues_matching(*broker_, name) : std::vector{name};
    names.insert(names.end(), own.begin(), own.end());
  }
  return names;
}

Millis TestClock::renew_leases(Millis limit) {
  for (const runtime::JobRef& token : clients_.kept_leases()) {
    const runtime::Reply reply = broker_->ask(runtime::Command{runtime::Heartbeat{token}});
    if (const auto* renewed = std::get_if<runtime::Renewed>(&reply))
      limit = std::min(limit, renewed->left / 2);
  }
  return limit;
}

}  // namespace muster::cli
