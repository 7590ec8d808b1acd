#include "bench/lifecycle/connection.hpp"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include "bench/lifecycle/failure.hpp"

namespace muster::bench {
namespace {

[[noreturn]] void fail_on_errno(const char* call) {
  const int error = errno;
  if (error == EAGAIN) fail("the server stopped answering");
  fail(call + (": " + std::generic_category().message(error)));
}

}  // namespace

Connection::Connection(std::uint16_t port) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
  const sockaddr_in server{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (socket_ < 0) fail_on_errno("socket");
  if (connect(socket_, reinterpret_cast<const sockaddr*>(&server), sizeof server) != 0) {
    fail_on_errno("connect");
  }
  const int on = 1;
  setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  setsockopt(socket_, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
}

Connection::~Connection() { close(socket_); }

std::string Connection::read_line() {
  for (;;) {
    const auto end = input_.find("\r\n", consumed_);
    if (end != std::string::npos) return read_block(end - consumed_);
    receive();
  }
}

std::string Connection::read_bytes(std::size_t size) {
  while (input_.size() - consumed_ < size) receive();
  return input_.substr(std::exchange(consumed_, consumed_ + size), size);
}

std::string Connection::read_block(std::size_t size) {
  while (input_.size() - consumed_ < size + 2) receive();
  return input_.substr(std::exchange(consumed_, consumed_ + size + 2), size);
}

bool Connection::receives(std::string_view text, std::chrono::milliseconds silence) {
  flush();
  for (pollfd ready{socket_, POLLIN}; input_.find(text, consumed_) == std::string::npos;
       receive()) {
    if (poll(&ready, 1, static_cast<int>(silence.count())) == 0) return false;
  }
  return true;
}

void Connection::flush() {
  for (std::size_t sent = 0; sent < output_.size();) {
    const auto count = send(socket_, output_.data() + sent, output_.size() - sent, MSG_NOSIGNAL);
    if (count < 0) fail_on_errno("send");
    sent += count;
  }
  output_.clear();
}

void Connection::receive() {
  flush();
  input_.erase(0, std::exchange(consumed_, 0));
  std::array<char, 65536> chunk;
  const auto count = recv(socket_, chunk.data(), chunk.size(), 0);
  if (count < 0) fail_on_errno("recv");
  if (count == 0) fail("the server closed the connection");
  input_.append(chunk.data(), count);
}

}  // namespace muster::bench
