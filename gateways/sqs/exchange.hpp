#pragma once

// The gateway of the SQS and SNS APIs. docs/sqs.md describes them.

#include "gateways/web/exchange.hpp"

namespace muster::sqs {

/// A `web::Api`.
std::unique_ptr<web::Exchange> open_exchange(const web::Request& head, gateway::Host& host,
                                             gateway::Client& client,
                                             gateway::Dispatcher& dispatcher);

}  // namespace muster::sqs
