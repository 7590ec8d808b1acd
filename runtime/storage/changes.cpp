#include "runtime/storage/changes.hpp"

#include <algorithm>

namespace muster::runtime {
namespace {

/// Stable, and quick for a few long runs, which is what a flush gives.
void merge_runs(std::span<Change> changes) {
  if (std::ranges::is_sorted(changes, {}, &Change::key)) return;
  const std::size_t half = changes.size() / 2;
  merge_runs(changes.first(half));
  merge_runs(changes.subspan(half));
  std::ranges::inplace_merge(changes, changes.subspan(half).begin(), {}, &Change::key);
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
