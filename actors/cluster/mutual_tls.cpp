#include "actors/cluster/mutual_tls.hpp"

#include <sys/socket.h>

#include <array>
#include <stdexcept>

#include "actors/cluster/sockets.hpp"

namespace muster::actors {
namespace {

using runtime::Error;
using runtime::ErrorCode;

/// A connection may last for years, and a key is safe for some millions of records. OpenSSL does
/// not change it by itself, and doing so costs next to nothing.
constexpr std::uint64_t records_per_key = 256;
constexpr std::chrono::minutes review_interval{1};
/// "Handshake failure", by which a node without TLS can tell what it has dialled.
constexpr std::string_view refusing_alert{"\x15\x03\x03\x00\x02\x02\x28", 7};

Error error_for(const tls::Fault& fault) {
  using enum tls::Fault::Kind;
  if (fault.kind == closed) return {ErrorCode::unavailable, "it has ended its TLS"};
  if (fault.kind == certificate) return {ErrorCode::invalid, fault.reason};
  const char* who = fault.kind == alert ? "it refuses this node's TLS: " : "its TLS is refused: ";
  return {ErrorCode::invalid, who + fault.reason};
}

}  // namespace

runtime::Result<bool> MutualTls::shake_hands(int socket) {
  const Error gone{ErrorCode::unavailable, "it hung up during the TLS handshake"};
  std::array<char, tls::record_bytes> bytes;
  const ssize_t size = ::recv(socket, bytes.data(), bytes.size(), MSG_DONTWAIT);
  if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) return gone;
  if (size > 0) {
    if (!std::exchange(heard_, true) && bytes[0] != tls::handshake_record &&
        bytes[0] != tls::alert_record) {
      send_some(socket, refusing_alert);
      return Error{ErrorCode::invalid, "it does not speak TLS, and this node does"};
    }
    stream_.feed({bytes.data(), static_cast<std::size_t>(size)});
  }
  stream_.shake_hands();
  std::string answer;
  stream_.drain_into(answer);
  // A handshake's messages fit a new socket's buffer.
  const bool sent = answer.empty() || send_some(socket, answer) == answer.size();
  if (const auto& fault = stream_.fault()) return error_for(*fault);
  if (!sent) return gone;
  return stream_.is_established();
}

std::string MutualTls::encrypt(std::string_view plain) {
  std::string records;
  records.reserve(plain.size() + plain.size() / 256 + 64);
  while (!plain.empty()) {
    if (++records_ % records_per_key == 0) stream_.renew_key();
    const std::size_t taken = stream_.write(plain);
    if (taken == 0) {
      throw std::runtime_error{"cannot encrypt: " +
                               error_for(stream_.fault().value_or(tls::Fault{})).message};
    }
    plain.remove_prefix(taken);
    stream_.drain_into(records);
  }
  return records;
}

runtime::Result<std::string> MutualTls::decrypt(std::string_view records) {
  stream_.feed(records);
  std::string plain;
  plain.reserve(records.size());
  stream_.read_all_into(plain);
  if (const auto& fault = stream_.fault()) return error_for(*fault);
  return plain;
}

bool MutualTls::needs_review(const tls::Context& context, runtime::Instant now) const {
  return context != context_ || now >= review_at_;
}

std::optional<std::string> MutualTls::review(tls::Context context, runtime::Instant now) {
  context_ = std::move(context);
  review_at_ = now + review_interval;
  if (auto refusal = stream_.recheck_peer(context_)) return std::move(refusal->reason);
  // Of two members' connections each renews the one that it dialled, while the other carries on.
  // So one is left when the old certificates cease to be trusted.
  if (!stream_.is_server() && !stream_.shows_certificate_of(context_))
    return "this node has a new certificate to show it";
  return std::nullopt;
}

}  // namespace muster::actors
