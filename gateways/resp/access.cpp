#include "gateways/resp/access.hpp"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <stdexcept>

namespace muster::resp {

Digest digest_of(std::string_view secret) {
  Digest digest{};
  if (SHA256(reinterpret_cast<const unsigned char*>(secret.data()), secret.size(), digest.data()) ==
      nullptr) {
    throw std::runtime_error{"OpenSSL cannot compute SHA-256"};
  }
  return digest;
}

void Keyring::replace(std::span<const Token> tokens) {
  decltype(keys_) keys;
  for (const Token& token : tokens) {
    keys.emplace_back(digest_of(token.secret), std::make_shared<Permit>(token.permit));
  }
  const std::lock_guard lock{mutex_};
  keys_ = std::move(keys);
}

std::shared_ptr<const Permit> Keyring::find(const Digest& digest) const {
  const std::lock_guard lock{mutex_};
  std::shared_ptr<const Permit> found;
  for (const auto& [known, permit] : keys_) {
    if (CRYPTO_memcmp(known.data(), digest.data(), digest.size()) == 0) found = permit;
  }
  return found;
}

}  // namespace muster::resp
