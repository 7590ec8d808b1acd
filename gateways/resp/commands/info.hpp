#pragma once

#include "gateways/resp/arguments.hpp"
#include "gateways/server/plan.hpp"

namespace muster::resp {

/// The INFO command.
Plan info(Arguments& arguments, const Host& host);

}  // namespace muster::resp
