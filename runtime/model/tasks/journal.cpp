#include "runtime/model/tasks/journal.hpp"

#include <array>

namespace muster::runtime {

std::string_view name(StepEntry::Kind kind) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"step", "checkpoint", "sleep", "await", "first", "child", "undo", "join", "map"});
  static_assert(names.size() == static_cast<std::size_t>(StepEntry::Kind::map) + 1);
  return names.at(static_cast<std::size_t>(kind));
}

std::string_view name(StepEntry::State state) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"open", "done", "retrying", "failed", "signal", "child", "timeout"});
  static_assert(names.size() == static_cast<std::size_t>(StepEntry::State::timeout) + 1);
  return names.at(static_cast<std::size_t>(state));
}

}  // namespace muster::runtime
