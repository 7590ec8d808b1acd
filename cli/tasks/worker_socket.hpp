#pragma once

// The socket on which `muster work` serves one run of a script. It has a name and not an inherited
// descriptor, because scripts reuse low descriptors and many programs close the high ones. The name
// is abstract, so a killed worker leaves nothing behind. Each side talks only to its own user.

#include <sys/types.h>

#include <optional>
#include <string>

#include "runtime/model/id.hpp"
#include "supervisors/process/descriptor.hpp"

namespace muster::cli {

/// Holds a random text, which together with the lease's token is the socket's name.
inline constexpr const char* worker_variable = "MUSTER_WORKER";

/// It does not block. Throws `std::system_error`.
supervisors::Descriptor listen_for_script(const std::string& worker, const runtime::JobRef& token);

/// The same at a path, or at any abstract name.
supervisors::Descriptor listen_at(const std::string& name);

/// Not open if nobody listens there, or another user does.
supervisors::Descriptor connect_to_worker(const std::string& worker, const runtime::JobRef& token);

/// The process at the other end, unless it is another user's.
std::optional<pid_t> peer_of_this_user(const supervisors::Descriptor& connection);

}  // namespace muster::cli
