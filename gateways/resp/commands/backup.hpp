#pragma once

#include "gateways/resp/arguments.hpp"
#include "gateways/server/plan.hpp"

namespace muster::resp {

Plan backup(Arguments& arguments, const Host& host);

}  // namespace muster::resp
