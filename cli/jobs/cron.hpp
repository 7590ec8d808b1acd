#pragma once

#include <string>
#include <utility>
#include <vector>

#include "protocol/operations/cron.hpp"

namespace muster::cli {

using NamedValues = std::vector<std::pair<std::string, std::string>>;

/// Throws `UsageError`. The zone is left to the server, whose tzdata is the one that counts.
void check_expression(const std::string& expression);

/// All that `cron set` gives a schedule but its name, by the keys of `muster apply`.
NamedValues schedule_fields(const runtime::Schedule& schedule,
                            const std::vector<protocol::OptionValue>& options);

}  // namespace muster::cli
