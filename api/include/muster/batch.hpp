#pragma once

// Nothing here is for users.

#include <cstddef>

namespace muster::detail {

/// Whether so many jobs, with bodies of so many bytes, are enough for one round trip.
constexpr bool is_full_batch(std::size_t jobs, std::size_t bytes) {
  return jobs >= 1'000 || bytes >= std::size_t{4} << 20;
}

}  // namespace muster::detail
