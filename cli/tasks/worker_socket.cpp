#include "cli/tasks/worker_socket.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>

namespace muster::cli {
namespace {

class LocalAddress {
 public:
  explicit LocalAddress(const std::string& name) {
    const std::size_t length = name.copy(address_.sun_path, sizeof address_.sun_path);
    size_ = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length);
  }

  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  [[nodiscard]] socklen_t size() const { return size_; }

 private:
  sockaddr_un address_{.sun_family = AF_UNIX};
  socklen_t size_ = 0;
};

std::string name_for_script(const std::string& worker, const runtime::JobRef& token) {
  return '\0' + ("muster/" + worker + '/' + to_string(token));
}

}  // namespace

supervisors::Descriptor listen_for_script(const std::string& worker, const runtime::JobRef& token) {
  return listen_at(name_for_script(worker, token));
}

supervisors::Descriptor listen_at(const std::string& name) {
  if (name.front() != '\0' && name.size() >= sizeof sockaddr_un::sun_path)
    throw std::system_error{make_error_code(std::errc::filename_too_long)};
  const LocalAddress address{name};
  supervisors::Descriptor listener{socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  if (!listener || bind(listener.get(), address.get(), address.size()) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    throw std::system_error{supervisors::last_error()};
  }
  return listener;
}

supervisors::Descriptor connect_to_worker(const std::string& worker, const runtime::JobRef& token) {
  const LocalAddress address{name_for_script(worker, token)};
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
