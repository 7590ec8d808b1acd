#pragma once

// The workers that have checked in lately. Their silence counts in the shard's active time, so an
// outage forgets none.

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

Reply apply(Turn& turn, CheckIn&& check_in);
Reply apply(Turn& turn, DrainWorker&& drain);
void forget_worker(State& state, std::uint64_t instance);

WorkerPage scan_workers(State& state, const LogTime& now, const ScanWorkers& scan);

}  // namespace muster::runtime
