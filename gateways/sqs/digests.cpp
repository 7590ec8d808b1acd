#include "gateways/sqs/digests.hpp"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <array>

#include "gateways/sqs/fault.hpp"

namespace muster::sqs {
namespace {

struct Sum {
  std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
  unsigned size = 0;

  /// A system in FIPS mode has no MD5, which should cost this request and not the gateway.
  [[nodiscard]] std::string take(bool computed) const {
    if (!computed) throw Fault{codes::unavailable, "the node's OpenSSL cannot compute a digest"};
    return {reinterpret_cast<const char*>(bytes.data()), size};
  }
};

std::string digest_with(const EVP_MD* kind, std::string_view text) {
  Sum sum;
  return to_hex(sum.take(
      EVP_Digest(text.data(), text.size(), sum.bytes.data(), &sum.size, kind, nullptr) == 1));
}

}  // namespace

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : bytes) text += {digits[byte >> 4], digits[byte & 15]};
  return text;
}

std::string md5_of(std::string_view bytes) { return digest_with(EVP_md5(), bytes); }
std::string sha256_of(std::string_view bytes) { return digest_with(EVP_sha256(), bytes); }

std::string hmac_of(std::string_view key, std::string_view text) {
  Sum sum;
  return sum.take(HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
                       reinterpret_cast<const unsigned char*>(text.data()), text.size(),
                       sum.bytes.data(), &sum.size) != nullptr);
}

std::string new_request_id() {
  Sum sum{.size = 16};
  RAND_bytes(sum.bytes.data(), static_cast<int>(sum.size));  // Zeros would do no harm.
  return to_hex(sum.take(true));
}

}  // namespace muster::sqs
