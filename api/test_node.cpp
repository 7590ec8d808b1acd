#include "muster/test_node.hpp"

#include <thread>

#include "api/node_parts.hpp"
#include "runtime/model/glob.hpp"
#include "runtime/model/text.hpp"

namespace muster {
namespace {

using detail::NodeParts;

/// Well short of a test's leases, and of the range of the clocks.
constexpr Duration longest_test = runtime::max_duration / 2;

std::unique_ptr<NodeParts> make_parts() {
  serve_if_child();
  const auto clock = std::make_shared<detail::ManualClock>();
  auto parts = std::make_unique<NodeParts>(actors::NodeOptions{.clock = clock});
  parts->manual_clock = clock;
  return parts;
}

/// Leases go first, so that a handler hears that its time is up before the node acts on it.
void catch_up(NodeParts& parts) {
  for (const actors::Pool& pool : parts.pools()) pool.catch_up();
  parts.node.catch_up();
}

struct Activity {
  std::optional<std::string> busy_queue;
  std::uint64_t moves = 0;
};

/// A ready job may yet be held back by its key, a limit or a pause.
bool waits_for_worker(NodeParts& parts, const std::string& queue) {
  runtime::ScanJobs scan{.queue = queue, .statuses = {runtime::Status::ready}};
  do {
    const auto page =
        parts.client->ask<runtime::JobPage>(runtime::Query{scan}).value_or(runtime::JobPage{});
    for (const runtime::JobInfo& job : page.jobs) {
      if (job.waiting_for.starts_with("a worker")) return true;
    }
    scan.cursor = page.cursor;
  } while (scan.cursor != 0);
  return false;
}

std::vector<std::string> worked_queues(NodeParts& parts) {
  std::vector<std::string> names;
  for (const actors::Pool& pool : parts.pools()) {
    const std::string& name = pool.options().name;
    if (!pool.options().match) {
      names.push_back(name);
      continue;
    }
    runtime::ScanQueues scan;
    do {
      const auto page = parts.client->ask<runtime::QueuePage>(runtime::Query{scan})
                            .value_or(runtime::QueuePage{});
      for (const runtime::QueueInfo& queue : page.queues) {
        if (runtime::matches_glob(name, queue.name)) names.push_back(queue.name);
      }
      scan.cursor = page.cursor;
    } while (scan.cursor != 0);
  }
  return names;
}

Activity look_at_queues(NodeParts& parts) {
  Activity activity;
  for (const std::string& name : worked_queues(parts)) {
    const runtime::Query query = runtime::ShowQueue{name};
    const auto queue = parts.client->ask<runtime::QueueInfo>(query);
    if (!queue) continue;
    activity.moves += queue->jobs_in + queue->jobs_out;
    if (queue->counts[runtime::Status::running] > 0 ||
        (queue->counts[runtime::Status::ready] > 0 && waits_for_worker(parts, queue->name))) {
      activity.busy_queue = queue->name;
    }
  }
  return activity;
}

}  // namespace

TestNode::TestNode() : Node(make_parts()) {}

void TestNode::advance(Duration duration) {
  detail::ManualClock& clock = *parts().manual_clock;
  if (duration < Duration{0} || duration > longest_test - clock.passed()) {
    throw Error{ErrorCode::invalid, "the clock goes only forward, and for at most " +
                                        runtime::format_duration(longest_test) + " in all"};
  }
  parts().client->require_open();
  // What handlers have said so far belongs to the time before the jump.
  catch_up(parts());
  clock.advance(duration);
  catch_up(parts());
}

void TestNode::drain(Duration timeout) {
  using RealClock = std::chrono::steady_clock;
  const auto deadline = RealClock::now() + std::min(timeout, runtime::max_duration);
  // Queues are read one by one, and a follow-up may land in one that has been read. It is then
  // either still there at the next look, or has been fetched.
  for (std::optional<std::uint64_t> idle_at_moves;;) {
    parts().node.catch_up();
    const Activity activity = look_at_queues(parts());
    if (!activity.busy_queue) {
      if (std::exchange(idle_at_moves, activity.moves) == activity.moves) return;
      continue;
    }
    if (RealClock::now() >= deadline) {
      throw Error{ErrorCode::timed_out, "the queue " + runtime::printable(*activity.busy_queue) +
                                            " still has a job that is ready or running"};
    }
    idle_at_moves.reset();
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
}

}  // namespace muster
