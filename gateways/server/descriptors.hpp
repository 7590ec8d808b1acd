#pragma once

#include <cstddef>

namespace muster::gateway {

/// How many connections each client port may have, within the process's limit on open files. The
/// rest is the node's: a store that cannot open a file stops it.
struct ConnectionRoom {
  std::size_t resp = 0;
  std::size_t http = 0;
  std::size_t probes = 0;  ///< On the HTTP port too: see `Options::spare_connections`.
};

inline constexpr ConnectionRoom usual_room{.resp = 10'000, .http = 2'000, .probes = 64};

/// Raises the limit on open files as far as `usual_room` needs, if it may.
ConnectionRoom make_room_for_clients(std::size_t shards);

/// One for each core that it may use, up to 8, since they all share one router.
std::size_t loops_per_port();

}  // namespace muster::gateway
