#include "gateways/server/descriptors.hpp"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>

namespace muster::gateway {
namespace {

// What a node may have open, beside one file of the log for each shard.
constexpr std::size_t state_files = 256;
constexpr std::size_t peer_connections = 128;
constexpr std::size_t peer_handshakes = 64;
constexpr std::size_t other_files = 32;
/// Where there are plenty, for worker nodes, child processes and a program that embeds the node.
constexpr std::size_t generous_reserve = 1024;
/// Under a limit that is too low even for the node, an operator must still get in.
constexpr std::size_t fewest_connections = 16;

}  // namespace

ConnectionRoom make_room_for_clients(std::size_t shards) {
  constexpr std::size_t wanted = usual_room.resp + usual_room.http + usual_room.probes;
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return usual_room;
  const rlimit raised{std::min<rlim_t>(wanted + generous_reserve, files.rlim_max), files.rlim_max};
  if (raised.rlim_cur > files.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0) files = raised;

  const std::size_t limit = files.rlim_cur;
  const std::size_t needed =
      state_files + shards + peer_connections + peer_handshakes + other_files;
  const std::size_t reserve = std::max(needed, std::min(generous_reserve, limit / 2));
  const std::size_t clients = std::max(limit - std::min(limit, reserve), fewest_connections);
  const std::size_t probes = std::min(usual_room.probes, clients / 8);
  const std::size_t http = std::min(usual_room.http, clients / 4);
  return {std::min(usual_room.resp, clients - http - probes), http, probes};
}

std::size_t loops_per_port() {
  // Each has three files of its own, and `other_files` allows for two loops.
  rlimit files{};
  const bool has_plenty =
      getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur >= 2 * generous_reserve;
  const int most = has_plenty ? 8 : 2;
  cpu_set_t cores;  // The call fails if the machine has more than this can hold.
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? std::min(CPU_COUNT(&cores), most) : most;
}

}  // namespace muster::gateway
