#include "tls/stream.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "tls/verify.hpp"

namespace muster::tls {
namespace {

static_assert(record_bytes == SSL3_RT_MAX_PLAIN_LENGTH);

std::optional<Fault> certificate_fault(long verdict) {
  if (verdict == X509_V_OK) return std::nullopt;
  return Fault{Fault::Kind::certificate, std::string{"its certificate is refused: "} +
                                             X509_verify_cert_error_string(verdict)};
}

std::optional<Fault> fault_after(const SSL* ssl, int outcome) {
  using enum Fault::Kind;
  const int system_error = errno;
  const int kind = SSL_get_error(ssl, outcome);
  if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE) return std::nullopt;
  const unsigned long error = ERR_get_error();
  ERR_clear_error();
  if (auto refusal = certificate_fault(SSL_get_verify_result(ssl))) return refusal;
  if (kind == SSL_ERROR_SYSCALL && system_error != 0)
    return Fault{socket, std::generic_category().message(system_error)};
  const char* reason = ERR_reason_error_string(error);
  if (reason == nullptr) return Fault{closed};
  return Fault{ERR_GET_REASON(error) >= SSL_AD_REASON_OFFSET ? alert : protocol, reason};
}

}  // namespace

Stream::Stream(const Context& context) : ssl_(SSL_new(context.get()), SSL_free) {
  if (!ssl_) throw std::bad_alloc{};
  SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  // The caller's buffer may move before it offers the same bytes again.
  SSL_set_mode(ssl_.get(), SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  SSL_set_accept_state(ssl_.get());
}

Stream::Stream(const Context& context, const std::string& host) : Stream(context) {
  if (!is_ip_address(host)) SSL_set_tlsext_host_name(ssl_.get(), host.c_str());
  SSL_set_connect_state(ssl_.get());
}

void Stream::use_socket(int socket) {
  if (SSL_set_fd(ssl_.get(), socket) != 1) throw std::bad_alloc{};
}

void Stream::feed(std::string_view records) {
  BIO_write(SSL_get_rbio(ssl_.get()), records.data(), static_cast<int>(records.size()));
}

std::size_t Stream::unread() const { return BIO_ctrl_pending(SSL_get_rbio(ssl_.get())); }

void Stream::drain_into(std::string& records) {
  BIO* written = SSL_get_wbio(ssl_.get());
  char* start = nullptr;
  if (const long size = BIO_get_mem_data(written, &start); size > 0) {
    records.append(start, size);
    BIO_reset(written);
  }
}

template <class Call>
std::size_t Stream::attempt(Call call) {
  ERR_clear_error();
  errno = 0;
  const int outcome = call(ssl_.get());
  if (outcome <= 0 && !fault_) fault_ = fault_after(ssl_.get(), outcome);
  return std::max(outcome, 0);
}

void Stream::shake_hands() { attempt(SSL_do_handshake); }

std::string_view Stream::read(std::array<char, record_bytes>& buffer) {
  return {buffer.data(),
          attempt([&](SSL* ssl) { return SSL_read(ssl, buffer.data(), record_bytes); })};
}

void Stream::read_all_into(std::string& plain) {
  std::array<char, record_bytes> buffer;
  for (auto part = read(buffer); !part.empty(); part = read(buffer)) plain += part;
}

std::size_t Stream::write(std::string_view plain) {
  const auto size = static_cast<int>(std::min(plain.size(), record_bytes));
  return attempt([&](SSL* ssl) { return SSL_write(ssl, plain.data(), size); });
}

void Stream::renew_key() { SSL_key_update(ssl_.get(), SSL_KEY_UPDATE_NOT_REQUESTED); }

void Stream::close() {
  if (is_established()) SSL_shutdown(ssl_.get());
}

bool Stream::is_established() const { return SSL_is_init_finished(ssl_.get()) == 1; }
bool Stream::awaits_handshake() const { return !is_established() && SSL_want_read(ssl_.get()); }
bool Stream::is_server() const { return SSL_is_server(ssl_.get()) == 1; }

std::optional<Fault> Stream::recheck_peer(const Context& context) const {
  return certificate_fault(verify(SSL_CTX_get_cert_store(context.get()),
                                  SSL_get0_peer_certificate(ssl_.get()),
                                  SSL_get_peer_cert_chain(ssl_.get())));
}

bool Stream::shows_certificate_of(const Context& context) const {
  return X509_cmp(SSL_get_certificate(ssl_.get()), SSL_CTX_get0_certificate(context.get())) == 0;
}

}  // namespace muster::tls
