#include "client/client_tls.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>
#include <cerrno>
#include <stdexcept>
#include <system_error>

#include "client/endpoint.hpp"

namespace muster::cli {

ClientTls::ClientTls(int socket, const std::string& host, const char* ca) {
  const std::shared_ptr<SSL_CTX> context{SSL_CTX_new(TLS_client_method()), SSL_CTX_free};
  if (!context || SSL_CTX_load_verify_file(context.get(), ca) != 1) {
    throw std::runtime_error{std::string{"cannot read a PEM certificate from "} + ca};
  }
  ssl_.reset(SSL_new(context.get()), SSL_free);
  if (!ssl_ || SSL_set1_host(ssl_.get(), host.c_str()) != 1 ||
      SSL_set_fd(ssl_.get(), socket) != 1 ||
      (!is_ip(host) && SSL_set_tlsext_host_name(ssl_.get(), host.c_str()) != 1)) {
    throw std::runtime_error{"OpenSSL cannot start"};
  }
  SSL_set_min_proto_version(ssl_.get(), TLS1_2_VERSION);
  SSL_set_verify(ssl_.get(), SSL_VERIFY_PEER, nullptr);
  SSL_set_mode(ssl_.get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  SSL_set_connect_state(ssl_.get());
}

std::string ClientTls::read() {
  std::string bytes;
  for (std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record{};;) {
    ERR_clear_error();
    const int size = SSL_read(ssl_.get(), record.data(), static_cast<int>(record.size()));
    if (size <= 0) {
      if (bytes.empty()) check(size);
      return bytes;
    }
    bytes.append(record.data(), size);
  }
}

std::size_t ClientTls::write(std::string_view bytes) {
  std::size_t taken = 0;
  ERR_clear_error();
  if (SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &taken) != 1) check(0);
  return taken;
}

bool ClientTls::awaits_server() const {
  return SSL_is_init_finished(ssl_.get()) != 1 && SSL_want_read(ssl_.get());
}

void ClientTls::check(int outcome) const {
  const int system_error = errno;
  const int error = SSL_get_error(ssl_.get(), outcome);
  if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) return;
  if (const long verdict = SSL_get_verify_result(ssl_.get()); verdict != X509_V_OK) {
    throw std::runtime_error{std::string{"its certificate is refused: "} +
                             X509_verify_cert_error_string(verdict)};
  }
  if (error == SSL_ERROR_SYSCALL && system_error != 0) {
    throw std::runtime_error{std::generic_category().message(system_error)};
  }
  const char* reason = ERR_reason_error_string(ERR_get_error());
  throw std::runtime_error{reason != nullptr ? std::string{"TLS: "} + reason
                                             : "the server closed the connection"};
}

}  // namespace muster::cli
