#include "cli/tasks/worker_socket.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>

namespace muster::cli {
namespace {

class AbstractAddress {
 public:
  explicit AbstractAddress(const std::string& name) {
    const std::size_t length = ('\0' + name).copy(address_.sun_path, sizeof address_.sun_path);
    size_ = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length);
  }

  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  [[nodiscard]] socklen_t size() const { return size_; }

 private:
  sockaddr_un address_{.sun_family = AF_UNIX};
  socklen_t size_ = 0;
};

std::string name_for_script(const std::string& worker, const runtime::JobRef& token) {
  return "muster/" + worker + '/' + to_string(token);
}

}  // namespace

supervisors::Descriptor listen_for_script(const std::string& worker, const runtime::JobRef& token) {
  return listen_abstract(name_for_script(worker, token));
}

supervisors::Descriptor listen_abstract(const std::string& name) {
  const AbstractAddress address{name};
  supervisors::Descriptor listener{socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  if (!listener || bind(listener.get(), address.get(), address.size()) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    throw std::system_error{supervisors::last_error()};
  }
  return listener;
}

supervisors::Descriptor connect_to_worker(const std::string& worker, const runtime::JobRef& token) {
  const AbstractAddress address{name_for_script(worker, token)};
  supervisors::Descriptor connection{socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  if (::connect(connection.get(), address.get(), address.size()) != 0) return {};
  return peer_of_this_user(connection) ? std::move(connection) : supervisors::Descriptor{};
}

std::optional<pid_t> peer_of_this_user(const supervisors::Descriptor& connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  return peer.uid == geteuid() ? std::optional{peer.pid} : std::nullopt;
}

}  // namespace muster::cli
