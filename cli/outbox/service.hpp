#pragma once

#include <memory>

#include "actors/node/service.hpp"
#include "cli/commands.hpp"

namespace muster::cli::outbox {

/// Turns a table's rows into jobs, as table_lease.hpp describes. It has no state of its own, so it
/// crashes if the database or the cluster fails it, and its supervisor starts another.
std::unique_ptr<actors::Service> make_service(const Outbox& options);

}  // namespace muster::cli::outbox
