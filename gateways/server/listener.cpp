#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "gateways/server/gateway.hpp"
#include "runtime/model/text.hpp"

namespace muster::gateway {
namespace {

void set_option(int socket, int level, int name, int value) {
  setsockopt(socket, level, name, &value, sizeof value);
}

std::runtime_error cannot_listen(const std::string& address, std::uint16_t port, int error) {
  const std::string why = error == EADDRINUSE      ? "the port is already in use"
                          : error == EADDRNOTAVAIL ? "this machine has no such address"
                                                   : std::generic_category().message(error);
  return std::runtime_error{"cannot listen on port " + std::to_string(port) + " of " + address +
                            ": " + why};
}

std::uint16_t bound_port(int socket) {
  sockaddr_in6 address{};  // The port is in the same place for IPv4.
  socklen_t size = sizeof address;
  getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

}  // namespace

Listener::Listener(const std::string& address, std::uint16_t port)
    : address_(address == "localhost" ? "127.0.0.1" : address) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(address_.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) {
    throw std::runtime_error{"cannot listen on '" + runtime::printable(address) +
                             "': it is not an IPv4 or IPv6 address"};
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> target{found, freeaddrinfo};

  socket_ = socket(target->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (socket_ < 0) throw cannot_listen(address_, port, errno);
  // A node that starts again must not wait for its old connections to time out.
  set_option(socket_, SOL_SOCKET, SO_REUSEADDR, 1);
  if (bind(socket_, target->ai_addr, target->ai_addrlen) != 0) {
    const int error = errno;
    close(socket_);
    throw cannot_listen(address_, port, error);
  }
  port_ = bound_port(socket_);
}

Listener::Listener(Listener&& other) noexcept
    : address_(std::move(other.address_)),
      port_(other.port_),
      socket_(std::exchange(other.socket_, -1)) {}

Listener::~Listener() {
  if (socket_ >= 0) close(socket_);
}

int Listener::listen() {
  // Connections inherit these. The probes find a worker whose machine vanished while it waited.
  set_option(socket_, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket_, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket_, IPPROTO_TCP, TCP_KEEPIDLE, 60);
  set_option(socket_, IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set_option(socket_, IPPROTO_TCP, TCP_KEEPCNT, 6);
  if (::listen(socket_, SOMAXCONN) != 0) throw cannot_listen(address_, port_, errno);
  return socket_;
}

}  // namespace muster::gateway
