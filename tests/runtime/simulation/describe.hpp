#pragma once

// Messages, operations and groups as a trace shows them. An entry is written `index^term`.

#include <string>

#include "runtime/model/operation.hpp"
#include "runtime/replication/message.hpp"

namespace muster::simulation {

std::string describe(const runtime::Envelope& envelope);
std::string describe(const runtime::Operation& operation);
std::string describe(const std::vector<runtime::Server>& servers);

}  // namespace muster::simulation
