#include "examples/archive/chaos.hpp"

#include <thread>

namespace archive {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

void collect_workers(const muster::TreeEntry& entry, const std::string& pool,
                     std::vector<muster::TreeEntry>& workers) {
  if (entry.id == "worker" && entry.path.starts_with(pool)) workers.push_back(entry);
  for (const muster::TreeEntry& child : entry.children) collect_workers(child, pool, workers);
}

}  // namespace

void Chaos::strike() {
  if (crashes_ == max_crashes || Clock::now() < next_) return;
  const std::vector<muster::TreeEntry> all = workers();
  const std::uint64_t before = restarts();
  if (all.empty() || !node_.restart(all[crashes_ % all.size()].path)) return;
  ++crashes_;
  const auto deadline = Clock::now() + 10s;
  while (restarts() == before && Clock::now() < deadline) std::this_thread::sleep_for(1ms);
  next_ = Clock::now() + 250ms;
}

std::uint64_t Chaos::restarts() const {
  std::uint64_t total = 0;
  for (const muster::TreeEntry& worker : workers()) total += worker.restarts;
  return total;
}

std::vector<muster::TreeEntry> Chaos::workers() const {
  std::vector<muster::TreeEntry> found;
  collect_workers(node_.tree(), "pools/" + queue_ + '/', found);
  return found;
}

}  // namespace archive
