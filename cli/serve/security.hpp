#pragma once

// The tokens and the certificates of `muster serve`. No message here quotes a token.

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "cli/daemon.hpp"
#include "cli/serve/config.hpp"
#include "gateways/server/gateway.hpp"

namespace muster::cli {

// These read a setting's JSON, and throw a `UsageError` that calls it `what`.
std::vector<gateway::Token> read_tokens(std::string_view what, std::string_view json);
tls::Files read_tls_files(std::string_view what, std::string_view json);

/// Loads them, and again at each SIGHUP. Make it before any other thread.
class Security {
 public:
  Security(const Config& config, std::function<Config()> read_again);

  [[nodiscard]] gateway::Options gateway_options() const {
    return {.keyring = keyring_, .certificate = certificate_};
  }
  /// Null if nodes speak no TLS.
  [[nodiscard]] std::shared_ptr<const tls::Certificate> for_peers() const { return for_peers_; }

 private:
  void load(const Config& config);

  std::shared_ptr<gateway::Keyring> keyring_;
  std::shared_ptr<tls::Certificate> certificate_;
  std::shared_ptr<tls::Certificate> for_peers_;
  std::optional<OnHangUp> reloader_;
};

}  // namespace muster::cli
