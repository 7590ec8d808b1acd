#pragma once

#include "actors/node/context.hpp"
#include "runtime/model/storage_fault.hpp"

namespace muster::actors {

/// Ends the process. After a failed write the kernel may have dropped the data and forgotten the
/// error, so that a second try would succeed. Only a new process, which reads what is really there,
/// is safe. If a restart can cure the fault, and the program has `restart_process`, it calls that.
[[noreturn]] void halt(const NodeContext& context, const runtime::StorageFault& fault);

}  // namespace muster::actors
