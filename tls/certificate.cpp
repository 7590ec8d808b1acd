#include "tls/certificate.hpp"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include <array>
#include <stdexcept>
#include <system_error>

#include "runtime/model/text.hpp"
#include "tls/verify.hpp"

namespace muster::tls {
namespace {

constexpr int days_of_warning = 30;
/// A public authority must put one of the CA/Browser Forum's policies in all that it issues.
constexpr std::string_view public_policies = "2.23.140.1.";

[[noreturn]] void refuse_file(std::string_view what, const std::string& path,
                              const std::string& why) {
  ERR_clear_error();
  throw std::runtime_error{"cannot use " + runtime::printable(path) + " as the TLS " +
                           std::string{what} + ": " + why};
}

void check_loaded(int outcome, std::string_view what, const std::string& path) {
  if (outcome == 1) return;
  const unsigned long error = ERR_get_error();
  if (ERR_SYSTEM_ERROR(error))
    refuse_file(what, path, std::generic_category().message(ERR_GET_REASON(error)));
  const char* reason = ERR_reason_error_string(error);
  refuse_file(what, path,
              std::string{"it must be unencrypted PEM, and the key must be the certificate's ("} +
                  (reason != nullptr ? reason : "unreadable") + ')');
}

Context load_files(const Files& files) {
  Context context{SSL_CTX_new(TLS_method()), SSL_CTX_free};
  if (!context) throw std::runtime_error{"OpenSSL cannot start"};
  SSL_CTX* tls = context.get();
  SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(tls, SSL_MODE_RELEASE_BUFFERS);
  // To a client that checks whether an idle connection is readable, a ticket looks like its end.
  // And a peer that resumed a session would show no certificate.
  SSL_CTX_set_num_tickets(tls, 0);
  // Or else an encrypted key would prompt on the terminal.
  SSL_CTX_set_default_passwd_cb(tls, [](char*, int, int, void*) { return 0; });

  ERR_clear_error();
  check_loaded(SSL_CTX_use_certificate_chain_file(tls, files.cert.c_str()), "cert", files.cert);
  check_loaded(SSL_CTX_use_PrivateKey_file(tls, files.key.c_str(), SSL_FILETYPE_PEM), "key",
               files.key);
  check_loaded(SSL_CTX_check_private_key(tls), "key", files.key);
  if (!files.ca.empty())
    check_loaded(SSL_CTX_load_verify_file(tls, files.ca.c_str()), "ca", files.ca);
  return context;
}

bool is_publicly_issued(const X509* certificate) {
  const Owned<CERTIFICATEPOLICIES, CERTIFICATEPOLICIES_free> policies{
      static_cast<CERTIFICATEPOLICIES*>(
          X509_get_ext_d2i(certificate, NID_certificate_policies, nullptr, nullptr))};
  for (int i = 0; i < sk_POLICYINFO_num(policies.get()); ++i) {
    std::array<char, 64> id{};
    OBJ_obj2txt(id.data(), id.size(), sk_POLICYINFO_value(policies.get(), i)->policyid, 1);
    if (std::string_view{id.data()}.starts_with(public_policies)) return true;
  }
  return false;
}

bool is_made_by_muster(const X509* authority) {
  std::array<char, 64> name{};
  X509_NAME_get_text_by_NID(X509_get_subject_name(authority), NID_organizationName, name.data(),
                            name.size());
  return name.data() == own_organisation;
}

/// Whether all programs of this machine trust one of the authorities, which then signs for others
/// too. One of our own may have been installed there for the sake of browsers.
bool has_common_authority(X509_STORE* authorities) {
  const Owned<X509_STORE, X509_STORE_free> machine{X509_STORE_new()};
  X509_STORE_load_path(machine.get(), X509_get_default_cert_dir());
  const STACK_OF(X509_OBJECT)* all = X509_STORE_get0_objects(authorities);
  for (int i = 0; i < sk_X509_OBJECT_num(all); ++i) {
    X509* authority = X509_OBJECT_get0_X509(sk_X509_OBJECT_value(all, i));
    if (authority != nullptr && !is_made_by_muster(authority) &&
        verify(machine.get(), authority, nullptr) == X509_V_OK) {
      return true;
    }
  }
  return false;
}

void warn_of_risks(X509* own, const Files& files) {
  const std::string cert = runtime::printable(files.cert);
  int days = 0;
  int seconds = 0;
  ASN1_TIME_diff(&days, &seconds, nullptr, X509_get0_notAfter(own));
  if (days < days_of_warning) spdlog::warn("{} expires within {} days", cert, days + 1);
  constexpr std::uint32_t both_ways = XKU_SSL_SERVER | XKU_SSL_CLIENT;
  if (!files.ca.empty() && (X509_get_extended_key_usage(own) & both_ways) != both_ways)
    spdlog::warn("other nodes will refuse {}: it is not for both servers and clients", cert);
  if (struct stat key{}; ::stat(files.key.c_str(), &key) == 0 && (key.st_mode & S_IROTH) != 0)
    spdlog::warn("every user may read the key {}", runtime::printable(files.key));
}

}  // namespace

bool is_ip_address(const std::string& host) {
  in6_addr address{};
  return inet_pton(AF_INET, host.c_str(), &address) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

Context context_for_server(const std::string& host, const std::string& ca) {
  Context context{SSL_CTX_new(TLS_client_method()), SSL_CTX_free};
  if (!context || SSL_CTX_load_verify_file(context.get(), ca.c_str()) != 1)
    throw std::runtime_error{"cannot read a PEM certificate from " + ca};
  X509_VERIFY_PARAM* checks = SSL_CTX_get0_param(context.get());
  if (X509_VERIFY_PARAM_set1_ip_asc(checks, host.c_str()) != 1 &&
      X509_VERIFY_PARAM_set1_host(checks, host.c_str(), host.size()) != 1) {
    throw std::runtime_error{"OpenSSL cannot start"};
  }
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  return context;
}

Context context_for_clients(const Files& files) {
  Context context = load_files(files);
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(context.get(), "ECDHE+AESGCM:ECDHE+CHACHA20");
  return context;
}

Context context_for_peers(const Files& files) {
  Context context = load_files(files);
  SSL_CTX* tls = context.get();
  SSL_CTX_set_min_proto_version(tls, TLS1_3_VERSION);
  SSL_CTX_set_verify(tls, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);

  X509* own = SSL_CTX_get0_certificate(tls);
  X509_STORE* trusted = SSL_CTX_get_cert_store(tls);
  // So that an intermediate authority can be trusted without all else that its root has signed.
  X509_STORE_set_flags(trusted, X509_V_FLAG_PARTIAL_CHAIN);
  if (files.ca.empty()) {
    X509_STORE_add_cert(trusted, own);
    SSL_CTX_set_purpose(tls, X509_PURPOSE_ANY);
  } else if (is_publicly_issued(own) || has_common_authority(trusted)) {
    refuse_file("ca", files.ca,
                "it holds a public authority, and whoever has a certificate of that could join the "
                "cluster. Give the nodes their own, from `muster certs`, as \"cluster-tls\"");
  }
  STACK_OF(X509)* chain = nullptr;
  SSL_CTX_get0_chain_certs(tls, &chain);
  if (const int verdict = verify(trusted, own, chain); verdict != X509_V_OK) {
    refuse_file(
        "cert", files.cert,
        std::string{"other nodes would refuse it: "} + X509_verify_cert_error_string(verdict));
  }
  ERR_clear_error();
  warn_of_risks(own, files);
  return context;
}

}  // namespace muster::tls
