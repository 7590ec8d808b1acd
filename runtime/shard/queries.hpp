#pragma once

#include "runtime/model/query.hpp"
#include "runtime/model/reply.hpp"
#include "runtime/shard/state.hpp"

namespace muster::runtime {

/// Every cursor of a shard is below this. The router puts the shard's number in the bits above.
inline constexpr Cursor shard_cursor_end = Cursor{1} << 55;

/// The cursor of a scan that goes over `count` shards in turn, from that of the one at `position`.
constexpr Cursor cursor_across(Cursor cursor, std::size_t position, std::size_t count) {
  return cursor + shard_cursor_end * (cursor != 0 ? position : (position + 1) % count);
}

/// Answers for this shard alone. It may flush `state`, so only between two entries.
Reply answer(State& state, const LogTime& now, const Query& query);

}  // namespace muster::runtime
