#include "runtime/model/tasks/task.hpp"

#include <array>

namespace muster::runtime {

std::string_view name(Event::Kind kind) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"added",  "started",   "failed",      "crashed", "lapsed",     "released",   "suspended",
       "parked", "redriven",  "replaced",    "step",    "checkpoint", "sleep",      "signal",
       "await",  "spawn",     "child-ended", "join",    "undo",       "undo-ended", "succeeded",
       "dead",   "cancelled", "expired",     "omitted"});
  static_assert(names.size() == static_cast<std::size_t>(Event::Kind::omitted) + 1);
  return names.at(static_cast<std::size_t>(kind));
}

}  // namespace muster::runtime
