#include "runtime/replication/replica/glob_watches.hpp"

#include <algorithm>

#include "runtime/model/glob.hpp"
#include "runtime/shard/dispatch/dispatch.hpp"

namespace muster::runtime {
namespace {

constexpr std::size_t queues_per_look = 16;
/// Routers renew their watches each second.
constexpr Millis glob_watch_life{10'000};

bool has_needs(State& state, const std::string& queue) {
  return std::ranges::any_of(state.find_queue(queue)->kinds, [](const NeedsKind& kind) {
    return kind.open > 0 && !kind.needs.empty();
  });
}

bool is_drained(State& state, const std::string& name) {
  const Queue* queue = state.find_queue(name);
  return queue == nullptr || fetchable(state, *queue) == 0;
}

}  // namespace

Supply GlobWatches::look(const WatchQueue& watch, NodeId router, Instant now, Random& random) {
  if (!stocked_) {
    stocked_.emplace();
    state_.flush();
    state_.queues.scan(0, [&](const Queue& queue) {
      if (queue.counts[Status::ready] > 0) stocked_->insert(queue.name);
      return true;
    });
  }
  const std::string& glob = watch.queue;
  const std::string_view prefix = std::string_view{glob}.substr(0, glob.find_first_of("*?[\\"));
  std::vector<std::set<std::string>::iterator> matches;
  for (auto name = stocked_->lower_bound(std::string{prefix});
       name != stocked_->end() && name->starts_with(prefix); ++name) {
    if (matches_glob(glob, *name)) matches.push_back(name);
  }

  Supply all;
  std::vector<std::pair<std::string, Supply>> found;
  // In random order, so that a busy queue starves no other.
  for (; !matches.empty() && found.size() < queues_per_look; matches.pop_back()) {
    std::swap(matches[random.below(matches.size())], matches.back());
    const std::string& name = *matches.back();
    const Supply supply = supply_of(state_, name, *watch.offers);
    all.crowded |= supply.crowded;
    if (supply.ready > 0) {
      found.emplace_back(name, supply);
    } else if (is_drained(state_, name)) {
      stocked_->erase(matches.back());
    }
  }
  for (auto& [name, supply] : found) {
    // A queue holds back its own small jobs for a large one. Those of the others are held here.
    if (all.crowded && !supply.crowded && has_needs(state_, name)) continue;
    all.undemanding |= supply.undemanding;
    all.ready += supply.ready;
    all.queues.push_back(std::move(name));
  }

  if (all.ready == 0 && watch.waiting > 0) watchers_[{router, glob}] = now + glob_watch_life;
  if (prune_at_ <= now) {
    std::erase_if(watchers_, [&](const auto& watcher) { return watcher.second <= now; });
    prune_at_ = now + glob_watch_life;
  }
  return all;
}

std::vector<std::pair<NodeId, std::string>> GlobWatches::jobs_ready(const std::string& queue) {
  std::vector<std::pair<NodeId, std::string>> woken;
  if (!stocked_) return woken;
  if (stocked_->insert(queue).second) prune_stocked();
  std::erase_if(watchers_, [&](const auto& watcher) {
    if (!matches_glob(watcher.first.second, queue)) return false;
    woken.push_back(watcher.first);
    return true;
  });
  return woken;
}

/// Queues that no glob matches are never looked at. Checking two for each that comes keeps those
/// that have been drained from piling up.
void GlobWatches::prune_stocked() {
  for (int n = 0; n < 2 && stocked_ && !stocked_->empty(); ++n) {
    auto name = stocked_->upper_bound(pruned_until_);
    if (name == stocked_->end()) name = stocked_->begin();
    pruned_until_ = *name;
    if (is_drained(state_, *name)) stocked_->erase(name);
  }
}

}  // namespace muster::runtime
