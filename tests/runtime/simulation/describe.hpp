#pragma once

// Messages and groups as a trace shows them. An entry is written `index^term`.

#include <string>

#include "runtime/replication/message.hpp"

namespace muster::simulation {

std::string describe(const runtime::Envelope& envelope);
std::string describe(const std::vector<runtime::Server>& servers);

}  // namespace muster::simulation
