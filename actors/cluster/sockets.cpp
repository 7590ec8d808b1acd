#include "actors/cluster/sockets.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <memory>

namespace muster::actors {
namespace {

using namespace runtime;

/// The first socket for one of the address's forms that `prepare(socket, form)` succeeds with.
template <class Prepare>
Result<Descriptor> open_socket(const Address& address, const Prepare& prepare) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found)) {
    return Error{ErrorCode::unavailable, gai_strerror(error)};
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> forms{found, freeaddrinfo};
  std::error_code error;
  for (const addrinfo* form = found; form != nullptr; form = form->ai_next) {
    Descriptor socket{::socket(form->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    // With this a port can be reused at once, and one that we dialled from can be listened on.
    const int on = 1;
    if (socket && setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        prepare(socket.get(), *form)) {
      return socket;
    }
    error =
        errno == EINPROGRESS ? make_error_code(std::errc::timed_out) : supervisors::last_error();
  }
  return Error{ErrorCode::unavailable, error.message()};
}

}  // namespace

Result<Descriptor> listen_on(const Address& address) {
  return open_socket(address, [](int socket, const addrinfo& form) {
    return bind(socket, form.ai_addr, form.ai_addrlen) == 0 && listen(socket, SOMAXCONN) == 0;
  });
}

std::uint16_t bound_port(const Descriptor& socket) {
  sockaddr_in6 address{};  // The port is at the same place in both families.
  socklen_t size = sizeof address;
  getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

Result<Descriptor> connect_to(const Address& address, Millis timeout) {
  const timeval limit{timeout.count() / 1000, timeout.count() % 1000 * 1000};
  return open_socket(address, [&](int socket, const addrinfo& form) {
    return setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0 &&
           setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0 &&
           connect(socket, form.ai_addr, form.ai_addrlen) == 0;
  });
}

std::size_t send_some(int socket, std::string_view bytes) {
  const ssize_t sent = ::send(socket, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  return sent < 0 ? 0 : sent;
}

std::string reachable_name(const std::string& host) {
  if (host != "0.0.0.0" && host != "::") return host;
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace muster::actors
