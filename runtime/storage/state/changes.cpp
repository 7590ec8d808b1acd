#include "runtime/storage/state/changes.hpp"

#include <algorithm>

namespace muster::runtime {
namespace {

/// Of two neighbours. Only the part where they overlap is moved.
std::span<Change> merge(std::span<Change> left, std::span<Change> right) {
  std::ranges::inplace_merge(
      std::ranges::upper_bound(left, right.front().key, {}, &Change::key), right.begin(),
      std::ranges::lower_bound(right, left.back().key, {}, &Change::key), {}, &Change::key);
  return {left.begin(), right.end()};
}

/// Stable, and quick for a few long runs, which is what a flush gives.
void merge_runs(std::span<Change> changes) {
  std::vector<std::span<Change>> runs;
  for (auto first = changes.begin(); first != changes.end(); first = runs.back().end())
    runs.emplace_back(first, std::ranges::is_sorted_until(first, changes.end(), {}, &Change::key));
  for (; runs.size() > 1; runs.resize((runs.size() + 1) / 2)) {
    for (std::size_t i = 0; i < runs.size(); i += 2)
      runs[i / 2] = i + 1 < runs.size() ? merge(runs[i], runs[i + 1]) : runs[i];
  }
}

}  // namespace

void Changes::add(std::string_view key, std::optional<std::string_view> value) {
  changes_.push_back({keep(key), value ? std::optional{keep(*value)} : std::nullopt});
}

void Changes::adopt(std::string_view key, std::string&& value) {
  bytes_ += value.size();
  changes_.push_back({keep(key), adopted_.emplace_back(std::move(value))});
}

void Changes::sort() {
  merge_runs(changes_);
  const auto same_row = [](const Change& a, const Change& b) { return a.key == b.key; };
  changes_.erase(changes_.begin(),
                 std::unique(changes_.rbegin(), changes_.rend(), same_row).base());
}

std::span<const Change> Changes::from(std::string_view key) const {
  return {std::ranges::lower_bound(changes_, key, {}, &Change::key), changes_.end()};
}

std::string_view Changes::keep(std::string_view bytes) {
  bytes_ += bytes.size();
  auto* copy = static_cast<char*>(memory_.allocate(bytes.size(), 1));
  return {copy, bytes.copy(copy, bytes.size())};
}

}  // namespace muster::runtime
