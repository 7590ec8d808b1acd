#pragma once

#include "gateways/resp/session.hpp"

namespace muster::http {

resp::Dialect http_dialect();

}  // namespace muster::http
