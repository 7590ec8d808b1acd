#include "actors/node/cluster_port.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>

#include "runtime/model/text.hpp"

namespace muster::actors {
namespace {

using namespace runtime;

Descriptor listen_or_throw(const Address& address) {
  auto socket = listen_on(address);
  if (socket) return std::move(*socket);
  throw std::runtime_error{"cannot open the cluster port " + printable(to_string(address)) + ": " +
                           socket.error().message};
}

std::optional<std::uint16_t> common_port(const std::vector<Address>& peers) {
  if (peers.empty() ||
      std::ranges::count(peers, peers.front().port, &Address::port) != std::ssize(peers))
    return std::nullopt;
  return peers.front().port;
}

}  // namespace

ClusterPort::ClusterPort(const ClusterOptions& options) {
  if (options.worker) return;
  const auto port = options.port ? options.port : common_port(options.peers);
  const Address asked{options.bind, port.value_or(default_cluster_port)};
  if (port) {
    first_ = listen_or_throw(asked);
  } else if (auto usual = listen_on(asked)) {
    first_ = std::move(*usual);
  } else {
    first_ = listen_or_throw({asked.host, 0});
    spdlog::warn("port {} is in use, so the cluster port is {}", asked.port,
                 bound_address(first_).port);
  }
  bound_ = bound_address(first_);
  const Address& wanted = options.advertise;
  advertised_ = {wanted.host.empty() ? reachable_name(asked.host) : wanted.host,
                 wanted.port == 0 ? bound_.port : wanted.port};
}

Descriptor ClusterPort::borrow() const {
  return Descriptor{fcntl(first_.get(), F_DUPFD_CLOEXEC, 0)};
}

Descriptor ClusterPort::open() {
  if (first_ || bound_.port == 0) return std::move(first_);
  return listen_or_throw(bound_);
}

}  // namespace muster::actors
