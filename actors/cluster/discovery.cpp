#include "actors/cluster/discovery.hpp"

#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <array>
#include <thread>

#include "actors/clock.hpp"
#include "actors/cluster/mutual_tls.hpp"
#include "actors/cluster/sockets.hpp"
#include "runtime/model/text.hpp"

namespace muster::actors {
namespace {

using namespace runtime;

constexpr Millis answer_within{2000};
constexpr Millis retry_after{200};

/// A connection whose calls block.
class BlockingConnection {
 public:
  explicit BlockingConnection(Descriptor socket) : socket_(std::move(socket)) {}

  std::optional<Error> secure(tls::Context context, const std::string& host) {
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

  void send(std::string bytes) {
    if (tls_) bytes = tls_->encrypt(bytes);
    ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  Result<PeerMessage> receive() {
    for (std::array<char, 4096> buffer{};;) {
      auto message = reader_.next();
      if (!message) return message.error();
      if (*message) {
        reader_.allow_large_frames();
        return std::move(**message);
      }
      const ssize_t size = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
      if (size <= 0)
        return Error{ErrorCode::unavailable, "it does not answer as a Muster cluster port would"};
      const std::string bytes(buffer.data(), size);
      auto plain = tls_ ? tls_->decrypt(bytes) : Result<std::string>{bytes};
      if (!plain) return plain.error();
      reader_.feed(*plain);
    }
  }

 private:
  Descriptor socket_;
  std::optional<MutualTls> tls_;
  FrameReader reader_;
};

/// An error other than UNAVAILABLE will not go away by waiting.
Result<ClusterInfo> ask(const ClusterOptions& options, const Address& name, const Address& address,
                        const Address& own) {
  auto socket = connect_to(address, answer_within);
  if (!socket) return socket.error();
  BlockingConnection connection{std::move(*socket)};
  if (options.certificate) {
    if (auto error = connection.secure(options.certificate->context(), name.host)) return *error;
  }
  // The line end makes a RESP port, which is an easy one to give by mistake, answer at once.
  connection.send(preamble() + frame(Hello{}) + "\r\n");

  auto first = connection.receive();
  if (!first) return first.error();
  if (const auto* refusal = std::get_if<Refusal>(&*first))
    return Error{ErrorCode::unavailable, refusal->reason};
  const auto* member = std::get_if<Hello>(&*first);
  if (member != nullptr && member->level > options.max_level)
    return Error{ErrorCode::invalid, beyond_support(member->level, options.max_level)};
  auto second = connection.receive();
  if (!second) return second.error();
  const auto* roster = std::get_if<Roster>(&*second);
  if (member == nullptr || roster == nullptr) return Error{ErrorCode::invalid, "it sent no roster"};
  for (const Member& other : roster->members) {
    if (other.contact.address != own || std::ranges::count(member->present, other.id) == 0)
      continue;
    return Error{ErrorCode::unavailable, "member " + short_node_name(other.id) + " is running at " +
                                             to_string(own) + ", which this node advertises too"};
  }
  return ClusterInfo{*member, *roster};
}

/// A name may stand for several nodes, this one among them, and some may be newcomers too.
Result<ClusterInfo> ask_each(const ClusterOptions& options, const Address& name,
                             const Address& own) {
  auto addresses = other_addresses(name, {options.bind, options.port.value_or(own.port)});
  if (!addresses) return addresses.error();
  if (addresses->size() == 1) return ask(options, name, addresses->front(), own);
  Error faults{ErrorCode::invalid};
  for (const Address& address : *addresses) {
    auto cluster = ask(options, name, address, own);
    if (cluster) return cluster;
    if (cluster.error().code == ErrorCode::unavailable) faults.code = ErrorCode::unavailable;
    faults.message += (faults.message.empty() ? "at " : ", and at ") + address.host + ": " +
                      cluster.error().message;
  }
  return faults;
}

}  // namespace

ClusterInfo discover_cluster(const ClusterOptions& options, const Address& own) {
  const Instant deadline = Clock{}.now() + options.join_within;
  for (std::string logged;; std::this_thread::sleep_for(retry_after)) {
    std::string faults;
    bool may_pass = false;
    for (const Address& address : options.join) {
      auto cluster = ask_each(options, address, own);
      if (cluster) return std::move(*cluster);
      may_pass |= cluster.error().code == ErrorCode::unavailable;
      faults += (faults.empty() ? "" : "; ") + to_string(address) + ": " +
                printable(cluster.error().message);
    }
    if (!may_pass || Clock{}.now() >= deadline) {
      throw std::runtime_error{"cannot join a cluster: " +
                               (faults.empty() ? "no address was given" : faults)};
    }
    if (std::exchange(logged, faults) != faults) spdlog::warn("waiting to join: {}", faults);
  }
}

}  // namespace muster::actors
