#include "gateways/auth/access.hpp"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <stdexcept>

#include "runtime/model/glob.hpp"
#include "runtime/model/text.hpp"

namespace muster::gateway {

std::string Permit::call_it(std::string_view noun) const {
  if (roles.size() != 1 || !allowed.empty()) return std::string{"this "}.append(noun);
  return std::string{"a "}.append(name_of(*roles.begin())).append("'s ").append(noun);
}

bool Permit::covers(std::string_view name) const {
  return std::ranges::any_of(
      globs, [name](const std::string& glob) { return runtime::matches_glob(glob, name); });
}

bool Permit::covers_all() const { return std::ranges::find(globs, "*") != globs.end(); }

runtime::Error not_covered_error(std::string_view name) {
  return {runtime::ErrorCode::no_permission,
          "this token does not cover '" + runtime::printable(name, 80) + "'"};
}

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
  decltype(signers_) signers;
  for (const Token& token : tokens) {
    const auto permit = std::make_shared<const Permit>(token.permit);
    keys.emplace_back(digest_of(token.secret), permit);
    if (!token.access_key.empty())
      signers.emplace_back(digest_of(token.access_key), Signer{token.secret, permit});
  }
  const std::lock_guard lock{mutex_};
  keys_ = std::move(keys);
  signers_ = std::move(signers);
}

std::optional<Signer> Keyring::find_signer(std::string_view access_key) const {
  const Digest digest = digest_of(access_key);
  const std::lock_guard lock{mutex_};
  std::optional<Signer> found;
  for (const auto& [known, signer] : signers_) {
    if (CRYPTO_memcmp(known.data(), digest.data(), digest.size()) == 0) found = signer;
  }
  return found;
}

std::shared_ptr<const Permit> Keyring::find(const Digest& digest) const {
  const std::lock_guard lock{mutex_};
  std::shared_ptr<const Permit> found;
  for (const auto& [known, permit] : keys_) {
    if (CRYPTO_memcmp(known.data(), digest.data(), digest.size()) == 0) found = permit;
  }
  return found;
}

SignIn Keyring::sign_in(const Digest& digest, std::string_view peer, Guesses::Time now) const {
  if (!guesses_.allows(peer, now)) return SignIn::too_soon;
  if (find(digest)) return SignIn::accepted;
  guesses_.note_wrong(peer, std::string{digest.begin(), digest.end()}, now);
  return SignIn::wrong;
}

}  // namespace muster::gateway
