#pragma once

#include "cli/commands.hpp"
#include "client/client.hpp"

namespace muster::cli {

/// The job's id. A name costs one request. Throws a `Failure` if no job has it.
GivenJob resolve(client::Client& client, const ChosenJob& job);

}  // namespace muster::cli
