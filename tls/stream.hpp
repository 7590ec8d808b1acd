#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tls/certificate.hpp"

struct ssl_st;

namespace muster::tls {

/// The most plain text that one record holds.
inline constexpr std::size_t record_bytes = 16 << 10;
/// The first byte of a record, by which TLS is told from plain text.
inline constexpr char alert_record = 0x15;
inline constexpr char handshake_record = 0x16;

/// Why a stream has ended.
struct Fault {
  enum class Kind : std::uint8_t {
    closed,       ///< The other side sends no more, but may still read.
    certificate,  ///< We refuse the other side's.
    socket,
    alert,    ///< The other side refuses us.
    protocol  ///< We refuse what it has sent.
  };
  Kind kind = Kind::closed;
  std::string reason;
};

/// One end of a TLS connection. No call blocks: one that gets nowhere either waits for the other
/// side, or has set `fault`. Reading and writing also carry on the handshake.
class Stream {
 public:
  /// The server's end.
  explicit Stream(const Context& context);
  /// The client's end. A `host` that is a name is sent (SNI), for a proxy to route by.
  Stream(const Context& context, const std::string& host);

  // Records come and go through memory, unless the stream is given a socket.

  /// The socket must not block, and stays the caller's.
  void use_socket(int socket);
  void feed(std::string_view records);
  /// How much has been fed and not yet read.
  [[nodiscard]] std::size_t unread() const;
  /// Appends the records that are to be sent.
  void drain_into(std::string& records);

  void shake_hands();
  /// Decrypts one record.
  std::string_view read(std::array<char, record_bytes>& buffer);
  /// Decrypts all that has come, up to a fault.
  void read_all_into(std::string& plain);
  /// Encrypts up to one record, and returns how much it took. Offer the rest again.
  std::size_t write(std::string_view plain);
  /// Changes the key for what is written from now on. Needs TLS 1.3.
  void renew_key();
  /// Tells the other side that no more will come.
  void close();

  [[nodiscard]] bool is_established() const;
  /// Whether the handshake, and so writing, cannot go on until the other side has said more.
  [[nodiscard]] bool awaits_handshake() const;
  [[nodiscard]] bool is_server() const;
  [[nodiscard]] const std::optional<Fault>& fault() const { return fault_; }

  /// Why `context` would now refuse the other side's certificate, if it would.
  [[nodiscard]] std::optional<Fault> recheck_peer(const Context& context) const;
  [[nodiscard]] bool shows_certificate_of(const Context& context) const;

 private:
  /// Makes one of OpenSSL's calls, which return more than 0 for success, and notes its fault.
  template <class Call>
  std::size_t attempt(Call call);

  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  std::optional<Fault> fault_;
};

}  // namespace muster::tls
