#pragma once

// A *run* is one lease that is passed down a key's line. Its grant shows the jobs behind the first,
// and each finish starts the next. So they share syncs, yet only one is ever running: whatever ends
// the lease leaves the others in line as if nobody had seen them.
//
// When a lease lapses, any job of its run may be what killed the worker. Those *suspects* then go
// out one by one, so that the right one gets the blame.
//
// A receive from a FIFO queue takes a run of a group too. But SQS's clients delete and hide its
// messages one by one, in any order, so each of those has a lease of its own, behind its key.

#include <vector>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

/// Adds up to `most` grants for the jobs behind one that has just been leased, until
/// `Turn::granted_bytes` reaches `byte_limit`.
void grant_run(Turn& turn, const Job& first, std::size_t most, std::size_t byte_limit,
               std::vector<Grant>& grants);

/// Up to `most` of the jobs behind one that has just been received, which may go out with it.
std::vector<JobNumber> run_to_receive(State& state, const Job& first, std::size_t most);

/// Starts `next` under the lease of a job that has just succeeded, if it is next and may start.
void continue_run(Turn& turn, const Job& finished, const JobId& next);

/// For a job whose lease is lapsing.
void suspect_run(Turn& turn, const Job& job);

}  // namespace muster::runtime
