#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

struct ssl_ctx_st;

namespace muster::tls {

/// The paths of PEM files.
struct Files {
  std::string cert;
  std::string key;
  std::string ca;  ///< May be empty.
};

/// In the subject of what `muster certs` makes.
inline constexpr std::string_view own_organisation = "Muster cluster";

using Context = std::shared_ptr<ssl_ctx_st>;

bool is_ip_address(const std::string& host);

// These throw `std::runtime_error`, with a message for people.

/// A client's, whose server must have a certificate for `host` from an authority in the file `ca`.
Context context_for_server(const std::string& host, const std::string& ca);
/// A server's, which asks for no certificate in return.
Context context_for_clients(const Files& files);
/// Both sides show a certificate, which `ca` must have signed; without a `ca`, the very same one.
/// Refuses files with which no peer would admit this node, or with which it would admit strangers.
Context context_for_peers(const Files& files);

/// What the node shows to new connections, and whom it trusts. Thread-safe.
class Certificate {
 public:
  void replace(Context context) {
    const std::lock_guard lock{mutex_};
    context_ = std::move(context);
  }

  [[nodiscard]] Context context() const {
    const std::lock_guard lock{mutex_};
    return context_;
  }

 private:
  mutable std::mutex mutex_;
  Context context_;
};

}  // namespace muster::tls
