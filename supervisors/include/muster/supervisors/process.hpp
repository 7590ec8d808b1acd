#pragma once

#include <string>

#include "muster/supervisors/keeper.hpp"
#include "muster/supervisors/spec.hpp"

namespace muster::supervisors {

/// When a process counts as started.
enum class ProcessReady {
  on_exec,
  on_write,  ///< Once it has written to its descriptor 3, which replaces `Command::channel`.
};

/// A child that is an OS process, run by a `Keeper`; an actor stands in for it in the tree.
/// A polite stop is SIGTERM and a kill is SIGKILL. Exit code 0 is `normal`, any end on request is
/// `shutdown`, and the rest are crashes. `ready_within` is 30 s by default. As the template of a
/// dynamic supervisor, it gets the child's argument as its last one, unless that is empty.
/// The descriptors in `command` must stay open for as long as it may be restarted.
[[nodiscard]] ChildSpec process(std::string id, Command command, ChildSettings settings = {},
                                ProcessReady ready = ProcessReady::on_exec);

}  // namespace muster::supervisors
