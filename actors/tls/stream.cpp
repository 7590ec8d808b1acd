#include "actors/tls/stream.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "actors/tls/verify.hpp"

namespace muster::actors {
namespace {

using runtime::Error;
using runtime::ErrorCode;

constexpr std::size_t record_bytes = SSL3_RT_MAX_PLAIN_LENGTH;
/// A connection may last for years, and a key is safe for some millions of records. OpenSSL does
/// not change it by itself, and doing so costs next to nothing.
constexpr std::uint64_t records_per_key = 256;
constexpr std::chrono::minutes review_interval{1};
/// "Handshake failure", by which a node without TLS can tell what it has dialled.
constexpr std::string_view refusing_alert{"\x15\x03\x03\x00\x02\x02\x28", 7};

/// A handshake's messages fit a new socket's buffer.
bool send_whole(int socket, std::string_view bytes) {
  return bytes.empty() || ::send(socket, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL) ==
                              std::ssize(bytes);
}

std::string refusal_for(long verdict) {
  return std::string{"its certificate is refused: "} + X509_verify_cert_error_string(verdict);
}

}  // namespace

TlsStream::TlsStream(TlsContext context, Side side)
    : context_(std::move(context)), ssl_(SSL_new(context_.get()), SSL_free) {
  if (!ssl_) throw std::bad_alloc{};
  SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  side == Side::dialling ? SSL_set_connect_state(ssl_.get()) : SSL_set_accept_state(ssl_.get());
}

runtime::Result<bool> TlsStream::shake_hands(int socket) {
  const Error gone{ErrorCode::unavailable, "it hung up during the TLS handshake"};
  std::array<char, record_bytes> bytes;
  const ssize_t size = ::recv(socket, bytes.data(), bytes.size(), MSG_DONTWAIT);
  if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) return gone;
  if (size > 0) {
    if (!std::exchange(heard_, true) && bytes[0] != SSL3_RT_HANDSHAKE &&
        bytes[0] != SSL3_RT_ALERT) {
      send_whole(socket, refusing_alert);
      return Error{ErrorCode::invalid, "it does not speak TLS, and this node does"};
    }
    feed({bytes.data(), static_cast<std::size_t>(size)});
  }
  ERR_clear_error();
  const int outcome = SSL_do_handshake(ssl_.get());
  const bool failed = outcome != 1 && SSL_get_error(ssl_.get(), outcome) != SSL_ERROR_WANT_READ;
  std::string answer;
  drain_into(answer);
  const bool sent = send_whole(socket, answer);
  if (failed) return fault();
  if (!sent) return gone;
  return outcome == 1;
}

std::string TlsStream::encrypt(std::string_view plain) {
  std::string records;
  records.reserve(plain.size() + plain.size() / 256 + 64);
  for (std::size_t at = 0; at < plain.size(); at += record_bytes) {
    if (++records_ % records_per_key == 0) SSL_key_update(ssl_.get(), SSL_KEY_UPDATE_NOT_REQUESTED);
    const std::string_view part = plain.substr(at, record_bytes);
    if (SSL_write(ssl_.get(), part.data(), static_cast<int>(part.size())) <= 0)
      throw std::runtime_error{"cannot encrypt: " + fault().message};
    drain_into(records);
  }
  return records;
}

runtime::Result<std::string> TlsStream::decrypt(std::string_view records) {
  feed(records);
  std::string plain;
  plain.reserve(records.size());
  ERR_clear_error();
  for (std::array<char, record_bytes> part;;) {
    const int size = SSL_read(ssl_.get(), part.data(), static_cast<int>(part.size()));
    if (size <= 0) {
      if (SSL_get_error(ssl_.get(), size) != SSL_ERROR_WANT_READ) return fault();
      return plain;
    }
    plain.append(part.data(), size);
  }
}

bool TlsStream::needs_review(const TlsContext& context, runtime::Instant now) const {
  return context != context_ || now >= review_at_;
}

std::optional<std::string> TlsStream::review(TlsContext context, runtime::Instant now) {
  context_ = std::move(context);
  review_at_ = now + review_interval;
  const int verdict =
      verify(SSL_CTX_get_cert_store(context_.get()), SSL_get0_peer_certificate(ssl_.get()),
             SSL_get_peer_cert_chain(ssl_.get()));
  if (verdict != X509_V_OK) return refusal_for(verdict);
  // Of two members' connections each renews the one that it dialled, while the other carries on.
  // So one is left when the old certificates cease to be trusted.
  if (SSL_is_server(ssl_.get()) == 0 &&
      X509_cmp(SSL_get_certificate(ssl_.get()), SSL_CTX_get0_certificate(context_.get())) != 0) {
    return "this node has a new certificate to show it";
  }
  return std::nullopt;
}

void TlsStream::feed(std::string_view records) {
  BIO_write(SSL_get_rbio(ssl_.get()), records.data(), static_cast<int>(records.size()));
}

void TlsStream::drain_into(std::string& records) {
  BIO* written = SSL_get_wbio(ssl_.get());
  char* start = nullptr;
  if (const long size = BIO_get_mem_data(written, &start); size > 0) records.append(start, size);
  BIO_reset(written);
}

Error TlsStream::fault() const {
  const unsigned long error = ERR_get_error();
  ERR_clear_error();
  if (const long verdict = SSL_get_verify_result(ssl_.get()); verdict != X509_V_OK)
    return {ErrorCode::invalid, refusal_for(verdict)};
  const char* reason = ERR_reason_error_string(error);
  if (reason == nullptr) return {ErrorCode::unavailable, "it has ended its TLS"};
  const bool is_alert = ERR_GET_REASON(error) >= SSL_AD_REASON_OFFSET;
  return {ErrorCode::invalid,
          std::string{is_alert ? "it refuses this node's TLS: " : "its TLS is refused: "} + reason};
}

}  // namespace muster::actors
