#pragma once

#include <cstddef>
#include <cstdint>

namespace muster::runtime {

/// One leader's time in office. Raft elects at most one leader in a term, but a member whose disk
/// has gone back has forgotten its vote, and can help to elect a second. The seed tells them apart.
struct Tenure {
  std::uint64_t term = 0;
  std::uint64_t first_index = 0;  ///< Of its first entry of commands,
  std::uint64_t seed = 0;         ///< and that entry's seed.

  bool operator==(const Tenure&) const = default;
};

/// How many of the latest tenures a shard's state keeps.
inline constexpr std::size_t kept_tenures = 16;

}  // namespace muster::runtime
