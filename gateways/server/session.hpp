#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gateways/server/dispatcher.hpp"
#include "gateways/server/host.hpp"

namespace muster::gateway {

/// One connection as the event loop sees it, from the bytes that arrive to the bytes to send, with
/// no socket.
class Session {
 public:
  using Alarm = std::optional<std::chrono::steady_clock::time_point>;

  virtual ~Session() = default;

  // Events. Each only takes note: `advance` does the work.
  virtual void receive(std::string_view bytes) = 0;
  /// The client will send no more. It may have gone, or may still be reading.
  virtual void hang_up() = 0;
  /// Starts no more commands, and cuts waiting short.
  virtual void drain() = 0;
  virtual void complete(actors::CallId call, std::vector<runtime::Reply> replies) = 0;
  /// This much of `output` has gone to the socket.
  virtual void sent(std::size_t bytes) = 0;

  /// Answers and starts what it can. Returns true if it stopped only to give others their turn.
  virtual bool advance() = 0;

  [[nodiscard]] virtual std::string_view output() const = 0;
  /// Nothing is answered or started until some output has been sent.
  [[nodiscard]] virtual bool output_full() const = 0;
  [[nodiscard]] virtual bool wants_input() const = 0;
  /// The memory that it holds for its client, without what `Admission` counts.
  [[nodiscard]] virtual std::size_t buffered() const = 0;
  [[nodiscard]] virtual bool hung_up() const = 0;
  /// Every reply has been sent, and there will be no other.
  [[nodiscard]] virtual bool finished() const = 0;
  [[nodiscard]] virtual const Client& client() const = 0;
  /// When to call `advance`, even if nothing has happened.
  [[nodiscard]] virtual Alarm alarm() const { return std::nullopt; }
};

/// What a port speaks.
struct WireProtocol {
  std::string name;  ///< Of its gateway, in the tree and in the log.
  std::function<std::unique_ptr<Session>(Client, Host&, Dispatcher&)> open;
  /// The bytes for a client that is one too many.
  std::function<std::string(std::string_view why)> turn_away;
};

}  // namespace muster::gateway
