#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/model/error.hpp"
#include "runtime/model/time.hpp"
#include "tls/stream.hpp"

namespace muster::actors {

/// The TLS of one connection between nodes. No call blocks. After an error it is of no more use;
/// one other than UNAVAILABLE would come again on a new connection.
class MutualTls {
 public:
  /// The side that answers.
  explicit MutualTls(tls::Context context) : context_(std::move(context)), stream_(context_) {}
  /// The side that has dialled `host`.
  MutualTls(tls::Context context, const std::string& host)
      : context_(std::move(context)), stream_(context_, host) {}

  /// Takes the handshake as far as what has arrived on the socket allows, and returns whether it is
  /// over. The dialling side learns that its certificate is refused only from `decrypt`.
  runtime::Result<bool> shake_hands(int socket);

  // From then on the socket is the caller's to read and write.

  std::string encrypt(std::string_view plain);
  /// The first call may also return what came with the end of the handshake.
  runtime::Result<std::string> decrypt(std::string_view records);

  /// Whether the certificates have changed since the peer's was checked, or that was long ago.
  [[nodiscard]] bool needs_review(const tls::Context& context, runtime::Instant now) const;
  /// Why the connection must end, if it must.
  std::optional<std::string> review(tls::Context context, runtime::Instant now);

 private:
  tls::Context context_;
  tls::Stream stream_;
  runtime::Instant review_at_;
  std::uint64_t records_ = 0;
  bool heard_ = false;
};

}  // namespace muster::actors
