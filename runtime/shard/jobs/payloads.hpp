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

/// Gives a payload's blob one more owner, which must release it in the end.
inline std::uint64_t share_blob(State& state, Payload& payload) {
  payload.shared = true;
  std::uint32_t* shares = state.blob_shares.edit(payload.blob);
  ++(shares != nullptr ? *shares : state.blob_shares.insert(payload.blob, 0));
  return payload.blob;
}

inline void release_blob(State& state, std::uint64_t blob) {
  std::uint32_t* shares = state.blob_shares.edit(blob);
  if (shares == nullptr) return state.blobs.erase(blob);
  if (--*shares == 0) state.blob_shares.erase(blob);
}

inline void drop_payload(Turn& turn, const Payload& payload) {
  if (*payload.shared) return release_blob(turn.state, payload.blob);
  if (payload.blob != 0) turn.state.blobs.erase(payload.blob);
}

}  // namespace muster::runtime
