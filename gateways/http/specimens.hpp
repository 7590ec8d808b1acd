#pragma once

// A reply's fields are defined in one place: the code that writes them. So OpenAPI learns them by
// having each command answer made-up replies of the broker's, with no node behind it.

#include <string>
#include <vector>

#include "gateways/http/routes.hpp"

namespace muster::http {

/// Bodies of the route's success, which between them have every field with each of its types.
std::vector<std::string> specimens_of(const Route& route);

}  // namespace muster::http
