#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

struct ssl_ctx_st;

namespace muster::actors {

/// The paths of PEM files.
struct TlsFiles {
  std::string cert;
  std::string key;
  std::string ca;  ///< May be empty.
};

/// In the subject of what `muster certs` makes.
inline constexpr std::string_view own_organisation = "Muster cluster";

using TlsContext = std::shared_ptr<ssl_ctx_st>;

// These two throw `std::runtime_error`, with a message for people.

/// Asks for no certificate in return.
TlsContext context_for_clients(const TlsFiles& files);
/// Both sides show a certificate, which `ca` must have signed; without a `ca`, the very same one.
/// Refuses files with which no peer would admit this node, or with which it would admit strangers.
TlsContext context_for_peers(const TlsFiles& files);

/// What the node shows to new connections, and whom it trusts. Thread-safe.
class Certificate {
 public:
  void replace(TlsContext context) {
    const std::lock_guard lock{mutex_};
    context_ = std::move(context);
  }

  [[nodiscard]] TlsContext context() const {
    const std::lock_guard lock{mutex_};
    return context_;
  }

 private:
  mutable std::mutex mutex_;
  TlsContext context_;
};

}  // namespace muster::actors
