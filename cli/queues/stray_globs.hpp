#pragma once

// Queues and topics need no declaration, so `muster pause 'mail.*'` would make one of that name,
// pause it, and report success.

#include "cli/commands.hpp"

namespace muster::cli {

/// Throws a `UsageError` if what should name one queue or topic seems to be meant as a glob: none
/// has that name, and it has a `*` or matches some. It asks the server only about such a name.
void refuse_stray_globs(const Invocation& invocation);

}  // namespace muster::cli
