#pragma once

#include "gateways/server/session.hpp"

namespace muster::http {

resp::Dialect http_dialect();

}  // namespace muster::http
