#pragma once

// The tokens and the certificate of `muster serve`. No message here quotes a token.

#include <functional>
#include <memory>
#include <string_view>
#include <thread>
#include <vector>

#include "cli/config.hpp"
#include "gateways/resp/gateway.hpp"

namespace muster::cli {

// These read a setting's JSON, and throw a `UsageError` that calls it `what`.
std::vector<resp::Token> read_tokens(std::string_view what, std::string_view json);
resp::TlsFiles read_tls_files(std::string_view what, std::string_view json);

/// Loads them, and again at each SIGHUP. Make it before any other thread.
class Security {
 public:
  Security(const Config& config, std::function<Config()> read_again);
  ~Security();

  [[nodiscard]] resp::Options gateway_options() const {
    return {.keyring = keyring_, .certificate = certificate_};
  }

 private:
  void load(const Config& config);

  std::shared_ptr<resp::Keyring> keyring_;
  std::shared_ptr<resp::Certificate> certificate_;
  std::jthread reloader_;
};

}  // namespace muster::cli
