#pragma once

// A job's streams. Each item is a row, and the task's own row lists the streams.
//
// A handler that starts from its top writes again what it wrote between its steps. Such writes say
// where in the handler they are, and the task keeps a *mark* of how far they have come.

#include <optional>
#include <string>
#include <vector>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

/// Of `State::stream_items`. `stream` is its place among the task's.
std::string item_key(JobNumber task, std::size_t stream, std::uint64_t index);

/// Appends all that are no replay's; or refuses, and changes nothing.
std::optional<Error> write_items(Turn& turn, Job& job, std::vector<Exchange::Write> writes);
Reply apply(Turn& turn, WriteStream&& write);

/// The task's record has changed, or it waits. Whatever passes its writes so far is now a replay.
void settle_writes(Task& task);

Reply read_stream(State& state, const ReadStream& read);

/// Forgets an item, or a stream without one. The task must have a stream.
void forget_stream_item(State& state, Task& task);

}  // namespace muster::runtime
