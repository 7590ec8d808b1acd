#pragma once

#include "gateways/resp/arguments.hpp"
#include "gateways/server/plan.hpp"

namespace muster::resp {

/// CLUSTER NODES, STATUS and REMOVE.
Plan cluster(Arguments& arguments, const Host& host);

/// The reply to a bare HELLO, which lists the members.
void write_disque_hello(Response& response);

}  // namespace muster::resp
