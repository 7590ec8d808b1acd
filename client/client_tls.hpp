#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

struct ssl_st;

namespace muster::cli {

/// A client's end of TLS, on a socket that does not block and that stays the caller's. Everything
/// here throws `std::runtime_error` with the cause.
class ClientTls {
 public:
  /// The server must have a certificate for `host`, from an authority in the PEM file `ca`.
  /// A name is also sent (SNI), for a proxy to route by.
  ClientTls(int socket, const std::string& host, const char* ca);

  /// All that has arrived. An end or an error waits until that has been returned.
  std::string read();
  /// Returns how much it took. Offer the rest again.
  std::size_t write(std::string_view bytes);
  /// Writing cannot go on until the server has said more.
  [[nodiscard]] bool awaits_server() const;

 private:
  void check(int outcome) const;

  std::shared_ptr<ssl_st> ssl_;
};

}  // namespace muster::cli
