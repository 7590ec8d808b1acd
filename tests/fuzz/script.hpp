#pragma once

// The input of the targets `apply` and `peer`. It is in the product's encoding, so an input that is
// kept goes on meaning the same when commands are added.

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/model/time.hpp"

namespace muster::fuzz {

struct Move {
  enum class Kind : std::uint8_t {
    command,  ///< `bytes` are a `Command`.
    wait,     ///< For `amount` ms.
    post,     ///< What is on its way arrives.
    other,    ///< Each target has a list, in which `amount` chooses.
    message,  ///< `bytes` are an `Envelope`.
  };

  Kind kind{};
  std::uint32_t amount = 0;
  std::string bytes;
};

using Script = std::vector<Move>;

/// For the mutator, from libfuzzer.cpp.
extern const bool scripts_have_messages;

inline constexpr std::size_t max_moves = 64;
/// When a script starts.
inline constexpr runtime::WallTime first_day{std::chrono::hours{24 * 20'000}};

}  // namespace muster::fuzz
