#include "actors/cluster/blocking_connection.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>

#include "actors/clock.hpp"

namespace muster::actors {

using namespace runtime;

BlockingConnection::BlockingConnection(Descriptor socket, std::optional<MutualTls> tls,
                                       std::string received)
    : socket_(std::move(socket)), tls_(std::move(tls)), received_(std::move(received)) {
  limit_waits(socket_.get(), answer_within);
}

std::optional<Error> BlockingConnection::secure(tls::Context context, const std::string& host) {
  MutualTls& tls = tls_.emplace(std::move(context), host);
  for (const Instant deadline = Clock{}.now() + answer_within; Clock{}.now() < deadline;) {
    auto over = tls.shake_hands(socket_.get());
    if (!over) return over.error();
    if (*over) return std::nullopt;
    pollfd answer{socket_.get(), POLLIN};
    poll(&answer, 1, static_cast<int>(answer_within.count()));
  }
  return Error{ErrorCode::unavailable, "it does not answer a TLS handshake"};
}

void BlockingConnection::send(std::string bytes) {
  if (tls_) bytes = tls_->encrypt(bytes);
  ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

Result<PeerMessage> BlockingConnection::receive() {
  for (std::array<char, 4096> buffer{};;) {
    // With TLS, a message may have come with the end of the handshake.
    const std::string bytes = std::exchange(received_, {});
    auto plain = tls_ ? tls_->decrypt(bytes) : Result<std::string>{bytes};
    if (!plain) return plain.error();
    reader_.feed(*plain);
    auto message = reader_.next();
    if (!message) return message.error();
    if (*message) {
      reader_.allow_large_frames();
      return std::move(**message);
    }
    const ssize_t size = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
    if (size <= 0)
      return Error{ErrorCode::unavailable, "it does not answer as a Muster cluster port would"};
    received_.assign(buffer.data(), size);
  }
}

}  // namespace muster::actors
