#pragma once

#include <string>
#include <vector>

#include "runtime/model/tasks/journal.hpp"

namespace muster::simulation {

/// One statement of a task's handler.
struct Statement {
  enum class Kind : std::uint8_t {
    undo,
    spawn,
    map,
    all,   ///< It is over once its action and all of its waits are answered.
    race,  ///< It is over with the first answer.
  };

  Kind kind{};
  std::string name;  ///< Of the undo, child or map; or of the step whose action runs, if any.
  std::vector<runtime::WaitFor> waits;
};

using Program = std::vector<Statement>;

/// The same seed gives the same program. A `plain` one does one thing at a time, and only what
/// feature level 2 has.
Program draw_program(std::uint64_t seed, bool plain);

}  // namespace muster::simulation
