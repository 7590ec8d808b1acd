#include "actors/cluster/sockets.hpp"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <memory>

namespace muster::actors {
namespace {

using namespace runtime;

constexpr int unsent_socket_bytes = 128 << 10;

using Forms = std::shared_ptr<const addrinfo>;

Result<Forms> look_up(const Address& address) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found)) {
    return Error{ErrorCode::unavailable, gai_strerror(error)};
  }
  return Forms{found, freeaddrinfo};
}

std::string numeric_host(const sockaddr* address, socklen_t size) {
  std::array<char, NI_MAXHOST> host{};
  getnameinfo(address, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  return host.data();
}

/// The first socket for one of the address's forms that `prepare(socket, form)` succeeds with.
template <class Prepare>
Result<Descriptor> open_socket(const Address& address, const Prepare& prepare) {
  auto forms = look_up(address);
  if (!forms) return forms.error();
  std::error_code error;
  for (const addrinfo* form = forms->get(); form != nullptr; form = form->ai_next) {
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

/// The host must be a number.
bool leads_to(const Address& address, const Address& bound) {
  if (address.port != bound.port) return false;
  if (address.host == bound.host) return true;
  const bool is_ipv6 = address.host.find(':') != std::string::npos;
  // Only an address of this machine can be bound.
  return (bound.host == "::" || (bound.host == "0.0.0.0" && !is_ipv6)) &&
         open_socket({address.host, 0}, [](int socket, const addrinfo& form) {
           return bind(socket, form.ai_addr, form.ai_addrlen) == 0;
         });
}

}  // namespace

Result<Descriptor> listen_on(const Address& address) {
  return open_socket(address, [](int socket, const addrinfo& form) {
    return bind(socket, form.ai_addr, form.ai_addrlen) == 0 && listen(socket, SOMAXCONN) == 0;
  });
}

Address bound_address(const Descriptor& socket) {
  sockaddr_in6 storage{};  // The port is at the same place in both families.
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  if (getsockname(socket.get(), address, &size) != 0) return {};
  return {numeric_host(address, size), ntohs(storage.sin6_port)};
}

Result<std::vector<Address>> other_addresses(const Address& name, const Address& bound) {
  auto forms = look_up(name);
  if (!forms) return forms.error();
  std::vector<Address> others;
  for (const addrinfo* form = forms->get(); form != nullptr; form = form->ai_next) {
    Address address{numeric_host(form->ai_addr, form->ai_addrlen), name.port};
    if (!leads_to(address, bound) && std::ranges::count(others, address) == 0)
      others.push_back(std::move(address));
  }
  if (others.empty()) return Error{ErrorCode::unavailable, "it is this node's own address"};
  return others;
}

bool leads_here(const Address& name, const Address& bound) {
  auto forms = look_up(name);
  for (const addrinfo* form = forms ? forms->get() : nullptr; form != nullptr;
       form = form->ai_next) {
    if (leads_to({numeric_host(form->ai_addr, form->ai_addrlen), name.port}, bound)) return true;
  }
  return false;
}

bool is_numeric(const std::string& host) {
  in_addr ipv4{};
  return host.find(':') != std::string::npos || inet_pton(AF_INET, host.c_str(), &ipv4) == 1;
}

Result<Descriptor> connect_to(const Address& address, Millis timeout) {
  return open_socket(address, [&](int socket, const addrinfo& form) {
    return limit_waits(socket, timeout) && connect(socket, form.ai_addr, form.ai_addrlen) == 0;
  });
}

bool limit_waits(int socket, Millis timeout) {
  const timeval limit{timeout.count() / 1000, timeout.count() % 1000 * 1000};
  return setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0 &&
         setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0;
}

void limit_unsent(int socket) {
  setsockopt(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &unsent_socket_bytes,
             sizeof unsent_socket_bytes);
}

std::size_t send_some(int socket, std::string_view bytes) {
  const ssize_t sent = ::send(socket, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  return sent < 0 ? 0 : sent;
}

std::string reachable_name(const std::string& host) {
  return host == "0.0.0.0" || host == "::" ? machine_name() : host;
}

std::string machine_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace muster::actors
