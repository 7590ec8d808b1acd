#pragma once

// RapidCheck behind a small interface, because it is slow to compile.

#include <array>
#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace muster::runtime::test {

/// The random numbers that decide one step of a test. Any sequence of them must make sense, so that
/// a failing one can be shrunk.
using Dice = std::array<std::uint8_t, 10>;

inline std::uint64_t seed_of(const Dice& dice) {
  std::uint64_t seed = 0;
  for (const std::uint8_t die : dice) seed = seed * 257 + die;
  return seed;
}

/// Runs `property`, which fails by throwing, on random sequences of up to about `steps` steps.
/// Returns nothing if it held, or else the shortest failure. The seed is fixed, unless RC_PARAMS
/// says otherwise: try RC_PARAMS="seed=7 max_success=5000".
std::string falsify(int runs, int steps,
                    const std::function<void(const std::vector<Dice>&)>& property);

inline void require(bool holds, const std::string& rule) {
  if (!holds) throw std::logic_error{rule};
}

}  // namespace muster::runtime::test
