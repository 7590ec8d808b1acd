#pragma once

#include <functional>
#include <stop_token>
#include <variant>
#include <vector>

#include "actors/broker.hpp"
#include "actors/pool/attempt.hpp"

namespace muster::detail {

/// All that a running task asks of its shard. Each is idempotent, so it may be sent again.
using StepRequest = std::variant<runtime::Exchange, runtime::Step, runtime::WakeTask,
                                 runtime::ReadRecord, runtime::ShowStep, runtime::GetStep>;

/// Takes an attempt's requests to its shard, and blocks until it has a reply for each that is
/// neither UNAVAILABLE nor UNKNOWN. Returns no replies if the attempt is stopped first.
using StepLink = std::function<std::vector<runtime::Reply>(const actors::Attempt&,
                                                           const std::vector<StepRequest>&)>;

/// The work of a `StepLink`: asks `broker` again and again, until `stop` is set or `is_closed`.
std::vector<runtime::Reply> insist(actors::Broker& broker, const std::vector<StepRequest>& requests,
                                   const std::stop_token& stop,
                                   const std::function<bool()>& is_closed);

}  // namespace muster::detail
