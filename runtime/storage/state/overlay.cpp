#include "runtime/storage/state/overlay.hpp"

namespace muster::runtime {

Overlay::Overlay(Commits commits, std::string_view begin, std::optional<std::string_view> end,
                 StateStore::Direction direction)
    : commits_(std::move(commits)), forward_(direction == StateStore::Direction::forward) {
  for (const auto& commit : commits_) {
    const std::span<const Change> rest = commit->from(begin);
    const std::size_t beyond = end ? commit->from(*end).size() : 0;
    if (beyond < rest.size()) runs_.push_back(rest.first(rest.size() - beyond));
  }
}

const Change* Overlay::take_up_to(std::optional<std::string_view> key) {
  const Change* next = nullptr;
  for (const auto run : runs_) {
    if (next == nullptr || precedes(next_of(run).key, next->key)) next = &next_of(run);
  }
  if (next == nullptr || (key && precedes(*key, next->key))) return nullptr;
  for (auto& run : runs_) {
    if (next_of(run).key == next->key) run = forward_ ? run.subspan(1) : run.first(run.size() - 1);
  }
  std::erase_if(runs_, [](const auto run) { return run.empty(); });
  return next;
}

const Change& Overlay::next_of(std::span<const Change> run) const {
  return forward_ ? run.front() : run.back();
}

bool Overlay::precedes(std::string_view a, std::string_view b) const {
  return forward_ ? a < b : b < a;
}

}  // namespace muster::runtime
