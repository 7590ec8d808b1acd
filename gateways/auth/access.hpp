#pragma once

// Who a client is. docs/security.md says what each may do.

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gateways/auth/guesses.hpp"
#include "runtime/model/error.hpp"

namespace muster::gateway {

enum class Role : std::uint8_t { reader, producer, worker, admin };
inline constexpr auto role_names =
    std::to_array<std::string_view>({"reader", "producer", "worker", "admin"});

inline std::string_view name_of(Role role) { return role_names.at(static_cast<std::size_t>(role)); }

struct Permit {
  std::set<Role> roles;
  /// What it may use beside its roles' own: operations as `right_to` names them, and SQS actions.
  std::set<std::string> allowed;
  std::vector<std::string> globs{"*"};  ///< Of queues, and of topics.

  [[nodiscard]] bool has(Role role) const { return roles.contains(role); }
  /// For a refusal: "a reader's token" if one role is all that it has, or else "this token".
  [[nodiscard]] std::string call_it(std::string_view noun) const;
  [[nodiscard]] bool covers(std::string_view name) const;
  [[nodiscard]] bool covers_all() const;
  bool operator==(const Permit&) const = default;
};

/// What a reply has in place of a name that the token does not cover.
inline constexpr std::string_view hidden_name = "(hidden)";

runtime::Error not_covered_error(std::string_view name);

struct Token {
  std::string secret;
  Permit permit;
  std::string access_key;  ///< If it has one, it is also that key's secret in the SQS API.
};

struct Signer {
  std::string secret;
  std::shared_ptr<const Permit> permit;
};

/// Tokens are compared by these, so that not even their length shows in the time that it takes.
using Digest = std::array<unsigned char, 32>;
Digest digest_of(std::string_view secret);

enum class SignIn : std::uint8_t { accepted, wrong, too_soon };

/// The tokens that are valid now. Thread-safe.
class Keyring {
 public:
  void replace(std::span<const Token> tokens);
  [[nodiscard]] std::optional<Signer> find_signer(std::string_view access_key) const;
  /// Null if there is no such token.
  [[nodiscard]] std::shared_ptr<const Permit> find(const Digest& digest) const;
  /// Judges a token that a client has just given, unless its address has guessed too often.
  [[nodiscard]] SignIn sign_in(const Digest& digest, std::string_view peer,
                               Guesses::Time now) const;
  [[nodiscard]] Guesses& guesses() const { return guesses_; }

 private:
  mutable Guesses guesses_;
  mutable std::mutex mutex_;
  std::vector<std::pair<Digest, std::shared_ptr<const Permit>>> keys_;
  std::vector<std::pair<Digest, Signer>> signers_;
};

}  // namespace muster::gateway
