#pragma once

#include "gateways/resp/arguments.hpp"
#include "gateways/resp/plan.hpp"

namespace muster::resp {

Plan backup(Arguments& arguments, const Host& host);

}  // namespace muster::resp
