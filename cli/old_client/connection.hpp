#pragma once

#include <poll.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/failure.hpp"
#include "cli/old_client/endpoint.hpp"
#include "client/answer.hpp"
#include "runtime/model/time.hpp"
#include "tls/stream.hpp"

struct redisContext;

namespace muster::cli {

/// A command's name and arguments.
using Words = std::vector<std::string>;

/// The connection could not be made, broke, or fell silent. It is of no further use.
class Disconnected : public Failure {
  using Failure::Failure;
};

/// A RESP connection on which no wait is endless. One thread at a time may use it.
class Connection {
 public:
  /// How long a server may be silent about a small command before it counts as lost.
  static constexpr runtime::Millis short_patience = std::chrono::seconds{5};
  /// A blocking command is sent in slices this long, since a server that has nothing to say and
  /// one that is frozen sound the same.
  static constexpr runtime::Millis slice = std::chrono::seconds{2};

  /// Only begins to connect; race.hpp gives connections that are known to work. Throws
  /// `Disconnected`.
  explicit Connection(Endpoint endpoint);

  /// Queues a command, which `receive` writes.
  void send(const Words& words);
  /// The next reply. Throws `Disconnected`, also if no byte moves either way for `patience`.
  Answer receive(runtime::Millis patience);

  // The steps of `receive`, for one who waits on several connections. They throw `Disconnected`.
  [[nodiscard]] pollfd interest() const;
  /// Reads or writes, given the events that `poll` found.
  void transfer(int events);
  /// The next reply, if all of it has been read.
  std::optional<Answer> take_reply();
  [[noreturn]] void fail(std::string_view cause) const;

  /// Whether the server has left it open since the last reply.
  [[nodiscard]] bool is_open() const;
  /// Tells the server that no more will come, which ends a blocking command. The reply can still
  /// be received. Another thread may call this while one is in `receive`.
  void close_output() const;

  [[nodiscard]] bool is_encrypted() const { return tls_.has_value(); }
  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }
  [[nodiscard]] const Address& address() const { return endpoint_.server; }

 private:
  struct Free {
    void operator()(redisContext* context) const;
  };

  void transfer_encrypted();

  Endpoint endpoint_;
  std::unique_ptr<redisContext, Free> context_;
  std::optional<tls::Stream> tls_;
  std::size_t encrypted_ = 0;  ///< Of the context's output.
  bool has_output_ = false;
};

}  // namespace muster::cli
