#pragma once

// Serving a port in any protocol, as the rest of Muster sees it.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "gateways/auth/access.hpp"
#include "gateways/server/descriptors.hpp"
#include "gateways/server/tls.hpp"

namespace muster::actors {
class Node;
}

namespace muster::gateway {

class Census;
class TestBroker;

/// A bound TCP port. Connections are refused until it is given to `serve`, so a program can check
/// its port first and open it only once the node can answer.
class Listener {
 public:
  /// `address` is an IPv4 or IPv6 address, or "localhost". Port 0 takes any free port. Throws
  /// `std::runtime_error`, with a message for people, if the address is bad or the port is taken.
  Listener(const std::string& address, std::uint16_t port);
  Listener(Listener&& other) noexcept;
  Listener& operator=(Listener&&) = delete;
  ~Listener();

  [[nodiscard]] const std::string& address() const { return address_; }
  /// The port that was bound, never 0.
  [[nodiscard]] std::uint16_t port() const { return port_; }

  /// Opens the port, and returns its descriptor, which stays this object's. Throws as above if
  /// another program has opened it meanwhile.
  int listen();

 private:
  std::string address_;
  std::uint16_t port_ = 0;
  int socket_ = -1;
};

struct Options {
  /// Further clients get an error and are closed.
  std::size_t max_connections = usual_room.resp;
  /// So many of those are first let in for a moment, as `Client::surplus`, in case they are probes.
  std::size_t spare_connections = 0;
  /// A client that has replies waiting, and takes none of them for this long, is dropped.
  std::chrono::milliseconds send_timeout = std::chrono::seconds{60};
  /// With one, a client needs a token.
  std::shared_ptr<const Keyring> keyring;
  /// With one, the port speaks only TLS.
  std::shared_ptr<const Certificate> certificate;
  /// With one, QTOP and QTREND are answered.
  std::shared_ptr<Census> census;
  /// With one, it takes the place of the node's broker, and ADVANCE is answered.
  std::shared_ptr<TestBroker> test_broker;
};

/// Has the node's child "gateways/census" read all queues every few seconds.
std::shared_ptr<Census> start_census(actors::Node& node);

/// Opens the port and serves it as the node's child "gateways/" and the wire's name, until the
/// node stops. The port stays open while the gateway restarts, which so drops its connections but
/// refuses none. Throws `std::runtime_error` if it cannot start.
void serve(actors::Node& node, Listener listener, const WireProtocol& wire, Options options = {});

/// As `serve`, for the HTTP port. It has room for fewer connections, and some more for probes.
void serve_beside(actors::Node& node, Listener listener, const WireProtocol& wire,
                  std::uint16_t resp_port, Options options);

}  // namespace muster::gateway
