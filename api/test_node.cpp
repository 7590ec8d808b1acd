#include "muster/test_node.hpp"

#include <algorithm>
#include <set>
#include <thread>

#include "actors/node/activity.hpp"
#include "api/durable/sender.hpp"
#include "api/node_parts.hpp"
#include "runtime/model/text.hpp"

namespace muster {
namespace {

using actors::Activity;
using detail::NodeParts;
using RealClock = std::chrono::steady_clock;

// These are in real time.
constexpr std::chrono::microseconds look_again_in{200};
/// A handler is taken to be stuck if nothing has moved for this long.
constexpr Duration stuck_after{1'000};
/// After that, this is how long other jobs have to show that they move.
constexpr Duration still_stuck_after{100};
constexpr Duration settle_timeout{60'000};

std::unique_ptr<NodeParts> make_parts() {
  serve_if_child();
  const auto clock = std::make_shared<detail::ManualClock>();
  auto parts = std::make_unique<NodeParts>(actors::NodeOptions{.clock = clock});
  parts->manual_clock = clock;
  return parts;
}

void catch_up_leases(NodeParts& parts) {
  for (const actors::Pool& pool : parts.pools()) pool.catch_up();
  for (const detail::durable::Host& host : parts.hosts()) host.catch_up();
}

std::vector<std::string> worked_queues(NodeParts& parts) {
  std::vector<std::string> names;
  for (const detail::durable::Host& host : parts.hosts()) names.push_back(host.queue());
  for (const actors::Pool& pool : parts.pools()) {
    const std::string& name = pool.options().name;
    const auto own = pool.options().match ? actors::queues_matching(parts.client->broker(), name)
                                          : std::vector{name};
    names.insert(names.end(), own.begin(), own.end());
  }
  return names;
}

Activity look_at_queues(NodeParts& parts) {
  parts.client->sender()->flush();
  parts.node.catch_up();
  const std::uint64_t answers = parts.manual_clock->answers();
  Activity activity = actors::activity_of(parts.client->broker(), worked_queues(parts));
  activity.moves += answers;
  return activity;
}

std::set<std::string> running_jobs(NodeParts& parts) {
  return actors::running_jobs(parts.client->broker(), worked_queues(parts));
}

/// A task counts as waiting a moment before its handler has unwound, or has given up its slot. A
/// handler that runs on without a job, as after a cancel, is waited for only once.
void await_slots(NodeParts& parts) {
  const auto count_busy = [&] {
    std::uint32_t slots = 0;
    for (const actors::Pool& pool : parts.pools()) slots += pool.running();
    return slots;
  };
  std::atomic<std::uint32_t>& lingering = parts.manual_clock->lingering_slots;
  const auto deadline = RealClock::now() + stuck_after;
  while (count_busy() > lingering && RealClock::now() < deadline)
    std::this_thread::sleep_for(look_again_in);
  lingering = count_busy();
}

/// Returns true once no job can run, or false once `gives_up(activity, time since the last move)`.
template <class GivesUp>
bool await_idle(NodeParts& parts, Duration timeout, GivesUp gives_up) {
  const auto start = RealClock::now();
  auto moved_at = start;
  std::optional<Activity> before;
  while (true) {
    const Activity activity = look_at_queues(parts);
    // Before the second look, since a handler may add a job as it unwinds.
    if (!activity.busy_queue) await_slots(parts);
    const auto now = RealClock::now();
    const bool moved = !before || before->moves != activity.moves;
    if (moved) moved_at = now;
    // Queues are read one by one, and a follow-up may land in one that has been read. It is then
    // either still there at the next look, or has been fetched.
    if (!moved && !activity.busy_queue && !before->busy_queue) return true;
    before = activity;
    if (!activity.busy_queue) continue;
    if (!moved && gives_up(activity, now - moved_at)) return false;
    if (now - start >= std::min(timeout, runtime::max_duration)) {
      throw Error{ErrorCode::timed_out, "the queue " + runtime::printable(*activity.busy_queue) +
                                            " still has a job that is ready or running"};
    }
    std::this_thread::sleep_for(look_again_in);
  }
}

/// Lets jobs run until none can, but does not wait for a handler that is stuck: it may be waiting
/// for the clock to stop it, or for the test. `is_first` if the test may have let it go meanwhile.
void settle(NodeParts& parts, bool is_first) {
  detail::ManualClock& clock = *parts.manual_clock;
  const auto gives_up = [&](const Activity& activity, RealClock::duration still) {
    if (still >= stuck_after) return true;
    const bool may_move = is_first || activity.has_ready || clock.has_waits_beside_actions();
    const std::set<std::string> stuck = clock.stuck();
    if (stuck.empty() || (may_move && still < still_stuck_after)) return false;
    const std::set<std::string> running = running_jobs(parts);
    return !running.empty() && std::ranges::includes(stuck, running);
  };
  const bool idle = await_idle(parts, settle_timeout, gives_up);
  clock.set_stuck(idle ? std::set<std::string>{} : running_jobs(parts));
}

}  // namespace

TestNode::TestNode() : Node(make_parts()) {}

void TestNode::advance(Duration duration) {
  detail::ManualClock& clock = *parts().manual_clock;
  if (!clock.can_advance(duration)) {
    throw Error{ErrorCode::invalid, "the clock goes only forward, and for at most " +
                                        runtime::format_duration(detail::ManualClock::longest) +
                                        " in all"};
  }
  parts().client->require_open();
  settle(parts(), true);
  for (Duration left = duration; left > Duration{0};) {
    // What handlers have said so far belongs to the time before the jump.
    catch_up_leases(parts());
    const Duration jump = actors::until_next_timer(parts().client->broker(),
                                                   std::min(left, clock.next_due().value_or(left)));
    clock.advance(jump);
    left -= jump;
    // Leases go first, so that a handler hears that its time is up before the node acts on it.
    catch_up_leases(parts());
    settle(parts(), false);
  }
}

void TestNode::drain(Duration timeout) {
  await_idle(parts(), timeout, [](const Activity&, RealClock::duration) { return false; });
  parts().manual_clock->set_stuck({});
}

}  // namespace muster
