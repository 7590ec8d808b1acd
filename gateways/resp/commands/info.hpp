#pragma once

#include "gateways/resp/arguments.hpp"
#include "gateways/resp/plan.hpp"

namespace muster::resp {

/// The INFO command.
Plan info(Arguments& arguments, const Host& host);

}  // namespace muster::resp
