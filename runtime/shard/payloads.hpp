#pragma once

#include <string>
#include <utility>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

inline std::uint64_t store_blob(Turn& turn, std::string bytes) {
  const std::uint64_t blob = ++turn.state.header.last_blob;
  turn.state.blobs.insert(blob, std::move(bytes));
  return blob;
}

inline Payload store_payload(Turn& turn, std::string bytes) {
  constexpr std::size_t max_inline_bytes = 256;
  if (bytes.size() <= max_inline_bytes) return {.bytes = std::move(bytes)};
  return {.blob = store_blob(turn, std::move(bytes))};
}

inline void drop_payload(Turn& turn, const Payload& payload) {
  if (payload.blob != 0) turn.state.blobs.erase(payload.blob);
}

}  // namespace muster::runtime
