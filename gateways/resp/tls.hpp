#pragma once

#include <memory>
#include <mutex>
#include <string>

struct ssl_ctx_st;

namespace muster::resp {

struct Dialect;

/// The paths of PEM files.
struct TlsFiles {
  std::string cert;
  std::string key;
  std::string ca;  ///< May be empty.
};

/// What the node shows to new connections. Thread-safe.
class Certificate {
 public:
  /// Throws `std::runtime_error`, with a message for people, and then stays as it was.
  void load(const TlsFiles& files);
  [[nodiscard]] std::shared_ptr<ssl_ctx_st> context() const;

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<ssl_ctx_st> context_;
};

Dialect over_tls(const Dialect& plain, std::shared_ptr<const Certificate> certificate);

}  // namespace muster::resp
