#include "tests/runtime/simulation/rules/budget_rules.hpp"

namespace muster::simulation {
namespace {

/// The most that a letter has beside its body.
constexpr std::size_t envelope_bytes = 400;

}  // namespace

void check_budget(World& world, const Chapter& chapter) {
  if (chapter.state.header.level < 3) return;
  if (chapter.spent_budget) world.saw(Sight::budget_spent);
  const std::size_t budget = chapter.state.budget_bytes;
  std::size_t stored = 0;
  std::size_t largest = budget / 4;  // A slice of a subscription's records is one step too.
  for (const auto& [key, value] : chapter.written) {
    if (value && key.front() == 'v') world.saw(Sight::body_enclosed);
    if (!value || (key.front() != 'b' && key.front() != 'o')) continue;
    stored += value->size() - (key.front() == 'o' ? std::min(value->size(), envelope_bytes) : 0);
    largest = std::max(largest, value->size());
  }
  std::size_t carried = 0;
  for (const Batch& batch : chapter.entry.batches) carried += batch.commands.size();
  // The timers have one budget and the commands another. The last step of each may overdraw it.
  require(stored <= carried + 2 * (budget + largest),
          "an entry of {} bytes stored {} bytes of bodies, with a budget of {}", carried, stored,
          budget);
}

}  // namespace muster::simulation
