#pragma once

// Queues and topics need no declaration, so `muster pause 'mail.*'` would make one of that name,
// pause it, and report success.

#include "cli/commands.hpp"

namespace muster::cli {

/// Throws a `UsageError` if what should name one queue or topic seems to be meant as a glob: none
/// has that name, and it has a `*` or matches some. It asks the server only about such a name.
void refuse_stray_globs(const Invocation& invocation);

/// The same, for a name that comes from elsewhere than the arguments.
void require_queue(const ClientOptions& options, const std::optional<std::string>& name);
void require_topic(const ClientOptions& options, const std::optional<std::string>& name);

}  // namespace muster::cli
