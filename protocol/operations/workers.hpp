#pragma once

// The operations on the workers that the cluster knows.

#include "protocol/spec.hpp"

namespace muster::protocol {

extern const Spec<runtime::CheckIn, runtime::WorkerOrders> check_in;
/// All of them, by name.
extern const Spec<Empty, std::vector<runtime::WorkerInfo>> list_workers;
extern const Spec<runtime::DrainWorker, runtime::Count> drain_worker;

}  // namespace muster::protocol
