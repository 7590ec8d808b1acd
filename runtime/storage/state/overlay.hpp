#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/shard/state_store.hpp"
#include "runtime/storage/state/changes.hpp"

namespace muster::runtime {

/// Lays the commits that may not be written yet over a walk of the stored rows. The result is the
/// same however many of them that walk already sees.
class Overlay {
 public:
  /// No `end` is no limit.
  Overlay(Commits commits, std::string_view begin, std::optional<std::string_view> end,
          StateStore::Direction direction);

  /// The next change that the walk meets no later than `key`, or at all if there is no `key`.
  const Change* take_up_to(std::optional<std::string_view> key);

 private:
  [[nodiscard]] const Change& next_of(std::span<const Change> run) const;
  [[nodiscard]] bool precedes(std::string_view a, std::string_view b) const;

  Commits commits_;
  bool forward_;
  std::vector<std::span<const Change>> runs_;  ///< What is left of each commit, the latest first.
};

}  // namespace muster::runtime
