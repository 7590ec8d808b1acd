#pragma once

// The HTTP gateway: the operations as JSON, the metrics and the dashboard. docs/http.md describes
// the wire.

#include "gateways/web/exchange.hpp"

namespace muster::http {

/// It takes every request, and so goes last.
std::unique_ptr<web::Exchange> open_exchange(const web::Request& head, gateway::Host& host,
                                             gateway::Client& client,
                                             gateway::Dispatcher& dispatcher);

}  // namespace muster::http
