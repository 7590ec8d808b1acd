#pragma once

#include <poll.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "client/endpoint.hpp"
#include "client/failure.hpp"
#include "protocol/resp/replies.hpp"
#include "tls/stream.hpp"

struct redisContext;

namespace muster::client {

using protocol::RespValue;
using protocol::Words;
using runtime::Millis;

/// A RESP connection on which no wait is endless. One thread at a time may use it. Its functions
/// throw `Disconnected`, after which it is of no further use.
class Connection {
 public:
  /// Only begins to connect. hedge.hpp gives connections that are known to work.
  explicit Connection(Endpoint endpoint);

  /// Queues a command, which `receive` writes.
  void send(const Words& words);
  /// The next reply. It fails if no byte moves either way for `patience`.
  RespValue receive(Millis patience);

  // The steps of `receive`, for waiting on several connections at once, or for less long.
  void begin_writing();
  /// Waits for bytes to read or room to write, and transfers them.
  bool moves_within(Millis time);
  [[nodiscard]] pollfd interest() const;
  /// Reads or writes, given the events that `poll` found.
  void transfer(int events);
  /// The next reply, if all of it has been read.
  std::optional<RespValue> take_reply();
  [[noreturn]] void fail(std::string_view cause) const;

  /// Whether it is still open, and its server has failed nobody since it was made. Otherwise each
  /// connection to a frozen server would cost a timeout of its own.
  [[nodiscard]] bool is_sound() const;
  /// Tells the server that no more will come, which ends a blocking command. The reply can still
  /// be received. Another thread may call this while one is in `receive`.
  void close_output() const;

  [[nodiscard]] bool is_encrypted() const { return tls_.has_value(); }
  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }
  [[nodiscard]] const Address& address() const { return endpoint_.server; }

 private:
  /// Returns whether there was anything to read.
  bool read_encrypted();
  void write_some();

  Endpoint endpoint_;
  Clock::time_point made_ = Clock::now();
  std::unique_ptr<redisContext, void (*)(redisContext*)> context_;
  std::optional<tls::Stream> tls_;
  std::string output_;
  std::size_t written_ = 0;  ///< Of the output.
};

}  // namespace muster::client
