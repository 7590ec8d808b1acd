#include "gateways/server/port.hpp"

#include <spdlog/spdlog.h>
#include <sys/socket.h>

namespace muster::gateway {

void Port::turn_away(int socket) const {
  const std::string reply = wire.turn_away(host.too_many_clients());
  send(socket, reply.data(), reply.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
}

void Port::warn_sparingly(const std::string& message) {
  constexpr std::chrono::seconds interval{10};
  if (SteadyClock::now() < next_warning.load()) return;
  next_warning = SteadyClock::now() + interval;
  spdlog::warn("{}: {}", wire.name, message);
}

}  // namespace muster::gateway
