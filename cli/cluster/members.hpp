#pragma once

#include <string>

#include "protocol/operations/node.hpp"

namespace muster::cli {

/// A row for each member, under a heading.
std::string members_table(const protocol::ClusterReport& cluster);

}  // namespace muster::cli
