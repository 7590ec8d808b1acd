#pragma once

namespace muster::supervisors {

/// Serves the owner at the other end of `protocol::keeper_socket` until it goes, and then exits.
[[noreturn]] void keeper_main();

}  // namespace muster::supervisors
