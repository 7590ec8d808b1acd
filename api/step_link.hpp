#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "actors/pool/attempt.hpp"
#include "runtime/model/tasks/task.hpp"

namespace muster::detail {

/// All that a running task asks of its shard. Each is idempotent, so it may be sent again.
using StepRequest = std::variant<runtime::Step, runtime::GetStep>;

/// Takes an attempt's requests to its shard, and blocks until it has a reply for each that is
/// neither UNAVAILABLE nor UNKNOWN. Returns no replies if the attempt is stopped first.
using StepLink = std::function<std::vector<runtime::Reply>(const actors::Attempt&,
                                                           const std::vector<StepRequest>&)>;

}  // namespace muster::detail
