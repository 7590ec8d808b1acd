#pragma once

#include <chrono>
#include <memory>

#include "actors/broker.hpp"
#include "actors/node/service.hpp"
#include "gateways/server/session.hpp"

namespace muster::gateway {

/// Serves a port with an event loop for each core. It borrows `listening_socket`, and leaves it
/// open.
std::unique_ptr<actors::Service> make_server(int listening_socket, Host host,
                                             std::shared_ptr<actors::Broker> broker,
                                             std::chrono::milliseconds send_timeout,
                                             WireProtocol wire);

}  // namespace muster::gateway
