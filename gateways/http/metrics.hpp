#pragma once

#include <functional>

#include "gateways/server/plan.hpp"
#include "gateways/web/message.hpp"

namespace muster::http {

/// Takes as many turns as it needs, and then hands `done` the metrics in Prometheus's format.
void gather_metrics(gateway::Responder& response, std::function<void(web::Response)> done);

}  // namespace muster::http
