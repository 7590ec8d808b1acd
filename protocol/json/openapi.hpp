#pragma once

#include <string>

namespace muster::protocol {

/// The OpenAPI document of every operation that has a route.
std::string describe_api();

}  // namespace muster::protocol
