#pragma once

#include <string>

namespace muster::http {

/// The OpenAPI document, made from the routes.
std::string describe_api();

}  // namespace muster::http
