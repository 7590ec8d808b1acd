#include "api/process/channel.hpp"

#include <sys/socket.h>

#include <cerrno>
#include <cstdint>

#include "runtime/model/limits.hpp"

namespace muster::detail {
namespace {

constexpr std::uint64_t max_message_bytes = 2 * runtime::limits::finish_bytes;

/// Calls `transfer(offset, size)` until it has moved `size` bytes.
template <class Transfer>
bool transfer_all(std::size_t size, Transfer transfer) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t moved = transfer(done, size - done);
    if (moved == 0 || (moved < 0 && errno != EINTR)) return false;
    if (moved > 0) done += moved;
  }
  return true;
}

bool send_all(int socket, const void* data, std::size_t size) {
  return transfer_all(size, [&](std::size_t offset, std::size_t left) {
    return ::send(socket, static_cast<const char*>(data) + offset, left, MSG_NOSIGNAL);
  });
}

bool receive_all(int socket, void* data, std::size_t size) {
  return transfer_all(size, [&](std::size_t offset, std::size_t left) {
    return ::recv(socket, static_cast<char*>(data) + offset, left, 0);
  });
}

}  // namespace

bool Channel::send(std::string_view message) const {
  const std::uint64_t size = message.size();
  return send_all(socket_.get(), &size, sizeof size) &&
         send_all(socket_.get(), message.data(), size);
}

std::optional<std::string> Channel::receive() const {
  std::uint64_t size = 0;
  if (!receive_all(socket_.get(), &size, sizeof size) || size > max_message_bytes) {
    return std::nullopt;
  }
  std::string message(size, '\0');
  if (!receive_all(socket_.get(), message.data(), size)) return std::nullopt;
  return message;
}

}  // namespace muster::detail
