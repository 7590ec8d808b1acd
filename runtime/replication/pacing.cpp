#include "runtime/replication/pacing.hpp"

#include <algorithm>

namespace muster::runtime {
namespace {

/// Replicating an entry costs about as much as this many bytes of commands in it.
constexpr std::size_t large_entry_bytes = 8 << 10;
constexpr Millis slow_entry{10};

}  // namespace

void Pacing::asked(NodeId router, Instant now) {
  Habit& habit = routers_[router];
  if (habit.due) habit = {.comes_back = *habit.due >= now};
}

void Pacing::submitted(std::size_t bytes, Instant now) {
  submitted_at_ = now;
  submitted_bytes_ = bytes;
  std::erase_if(routers_, [now](const auto& slot) { return slot.second.due.value_or(now) < now; });
}

void Pacing::answered(NodeId router, Instant now) {
  routers_[router].due = now + std::min<Micros>(now - submitted_at_, slow_entry);
}

std::optional<Instant> Pacing::until(std::size_t bytes, bool entry_under_way) const {
  if (submitted_bytes_ + bytes >= large_entry_bytes) return std::nullopt;
  if (entry_under_way) return submitted_at_ + slow_entry;
  std::optional<Instant> latest;
  for (const auto& [router, habit] : routers_) {
    if (habit.comes_back) latest = std::max(latest, habit.due);
  }
  return latest;
}

}  // namespace muster::runtime
