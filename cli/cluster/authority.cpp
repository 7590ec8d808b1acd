#include "cli/cluster/authority.hpp"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "actors/entropy.hpp"
#include "cli/failure.hpp"
#include "tls/certificate.hpp"
#include "tls/owned.hpp"

namespace muster::cli {
namespace {

using tls::Owned;
using OwnedBio = Owned<BIO, BIO_free>;
using OwnedKey = Owned<EVP_PKEY, EVP_PKEY_free>;
using OwnedCertificate = Owned<X509, X509_free>;

constexpr std::chrono::days authority_life{3650};
/// So that a machine whose clock is behind accepts a new certificate.
constexpr std::chrono::seconds backdating{3600};
constexpr int serial_bits = 127;
constexpr std::size_t common_name_bytes = 64;

void require_openssl(bool worked) {
  if (worked) return;
  const char* reason = ERR_reason_error_string(ERR_get_error());
  throw Failure{fmt::format("cannot make a certificate: {}", reason ? reason : "OpenSSL failed")};
}

OwnedBio reading(const std::string& pem) {
  return OwnedBio{BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size()))};
}

template <class Write>
std::string written_pem(const Write& write) {
  const OwnedBio out{BIO_new(BIO_s_mem())};
  require_openssl(out && write(out.get()) == 1);
  char* start = nullptr;
  const long size = BIO_get_mem_data(out.get(), &start);
  return {start, static_cast<std::size_t>(size)};
}

/// A new key, and a certificate for it that has yet to be signed.
class CertificateDraft {
 public:
  /// Without an `issuer`, it signs itself.
  CertificateDraft(std::string_view name, runtime::Millis valid_for, X509* issuer)
      : issuer_(issuer != nullptr ? issuer : certificate_.get()) {
    X509* made = certificate_.get();
    const Owned<BIGNUM, BN_free> serial{BN_new()};
    require_openssl(key_ && made != nullptr && serial);
    name_as("O", tls::own_organisation);
    name_as("CN", name.substr(0, common_name_bytes));
    const auto life = std::chrono::ceil<std::chrono::seconds>(valid_for);
    require_openssl(X509_set_version(made, X509_VERSION_3) == 1 &&
                    BN_rand(serial.get(), serial_bits, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
                    BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(made)) != nullptr &&
                    X509_set_issuer_name(made, X509_get_subject_name(issuer_)) == 1 &&
                    X509_gmtime_adj(X509_getm_notBefore(made), -backdating.count()) != nullptr &&
                    X509_gmtime_adj(X509_getm_notAfter(made), life.count()) != nullptr &&
                    X509_set_pubkey(made, key_.get()) == 1);
    if (ASN1_TIME_compare(X509_get0_notAfter(made), X509_get0_notAfter(issuer_)) > 0)
      require_openssl(X509_set1_notAfter(made, X509_get0_notAfter(issuer_)) == 1);
    extend(NID_subject_key_identifier, "hash");
  }

  /// `value` is spelt as in x509v3_config(5).
  void extend(int kind, const std::string& value) {
    X509V3_CTX context{};
    X509V3_set_ctx(&context, issuer_, certificate_.get(), nullptr, nullptr, 0);
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension{
        X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str())};
    require_openssl(extension && X509_add_ext(certificate_.get(), extension.get(), -1) == 1);
  }

  Credentials sign(EVP_PKEY* issuers_key) {
    EVP_PKEY* signer = issuers_key != nullptr ? issuers_key : key_.get();
    require_openssl(X509_sign(certificate_.get(), signer, EVP_sha256()) > 0);
    return {written_pem([&](BIO* out) { return PEM_write_bio_X509(out, certificate_.get()); }),
            written_pem([&](BIO* out) {
              return PEM_write_bio_PrivateKey(out, key_.get(), nullptr, nullptr, 0, nullptr,
                                              nullptr);
            })};
  }

 private:
  void name_as(const char* field, std::string_view text) {
    require_openssl(X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate_.get()), field,
                                               MBSTRING_ASC,
                                               reinterpret_cast<const unsigned char*>(text.data()),
                                               static_cast<int>(text.size()), -1, 0) == 1);
  }

  OwnedKey key_{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")};
  OwnedCertificate certificate_{X509_new()};
  X509* issuer_;
};

}  // namespace

Credentials make_authority() {
  // Each authority has a name of its own, because a node trusts two while one replaces the other.
  CertificateDraft draft{fmt::format("authority {:016x}", actors::draw_entropy()), authority_life,
                         nullptr};
  draft.extend(NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
  draft.extend(NID_key_usage, "critical,keyCertSign,cRLSign");
  return draft.sign(nullptr);
}

Credentials issue_certificate(const Credentials& authority, const std::vector<std::string>& hosts,
                              runtime::Millis valid_for) {
  const auto no_password = [](char*, int, int, void*) { return 0; };
  const OwnedCertificate issuer{
      PEM_read_bio_X509(reading(authority.certificate).get(), nullptr, no_password, nullptr)};
  const OwnedKey key{
      PEM_read_bio_PrivateKey(reading(authority.key).get(), nullptr, no_password, nullptr)};
  if (!issuer || !key || X509_check_ca(issuer.get()) == 0 ||
      X509_check_private_key(issuer.get(), key.get()) != 1) {
    throw Failure{"ca.pem must begin with an authority, and ca.key be its key, as unencrypted PEM"};
  }
  if (X509_cmp_current_time(X509_get0_notAfter(issuer.get())) <= 0)
    throw Failure{"the authority has expired; make a new one, in another folder"};

  std::string names;
  for (const std::string& host : hosts) {
    const char* kind = tls::is_ip_address(host) ? "IP" : "DNS";
    names += fmt::format("{}{}:{}", names.empty() ? "" : ",", kind, host);
  }
  CertificateDraft draft{hosts.front(), valid_for, issuer.get()};
  draft.extend(NID_authority_key_identifier, "keyid,issuer");
  draft.extend(NID_basic_constraints, "critical,CA:FALSE");
  draft.extend(NID_key_usage, "critical,digitalSignature");
  draft.extend(NID_ext_key_usage, "serverAuth,clientAuth");
  draft.extend(NID_subject_alt_name, names);
  return draft.sign(key.get());
}

}  // namespace muster::cli
