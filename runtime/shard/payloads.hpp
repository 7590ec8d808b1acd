#pragma once

#include <string>
#include <utility>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

inline Payload store_payload(Turn& turn, std::string bytes) {
  constexpr std::size_t max_inline_bytes = 1024;
  if (bytes.size() <= max_inline_bytes) return {.bytes = std::move(bytes)};
  const std::uint64_t blob = turn.next_number();
  turn.state.blobs.insert(blob, std::move(bytes));
  return {.blob = blob};
}

inline void drop_payload(Turn& turn, const Payload& payload) {
  if (payload.blob != 0) turn.state.blobs.erase(payload.blob);
}

}  // namespace muster::runtime
