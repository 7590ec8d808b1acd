#pragma once

#include "actors/node/premises.hpp"
#include "runtime/model/storage_fault.hpp"

namespace muster::actors {

/// Ends the process. After a failed write the kernel may have dropped the data and forgotten the
/// error, so that a second try would succeed. Only a new process, which reads what is really there,
/// is safe. Where a start can mend the fault, and the program knows how, this one becomes that.
[[noreturn]] void halt(const Premises& premises, const runtime::StorageFault& fault);

}  // namespace muster::actors
