#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "cli/commands.hpp"
#include "cli/old_client/connection.hpp"

namespace muster::cli {

/// The connection of a command that asks, prints and ends.
class Client {
 public:
  static constexpr runtime::Millis patience = std::chrono::seconds{30};

  /// Throws a `Disconnected` that says how to start or name a server.
  explicit Client(const ClientOptions& options);

  // These throw the server's refusal as a `Failure`.

  /// For a change. It goes to another server only after UNAVAILABLE, which applied nothing.
  Answer call(const Words& words, runtime::Millis within = patience);
  /// For a question, which any number of servers may be asked.
  Answer read(const Words& words);

  /// As `read`, also for a change that is safe to repeat, and a refusal is returned.
  Answer ask(const Words& words);

  /// For pipelines.
  Connection& connection();

 private:
  std::vector<Address> servers_;
  std::optional<Connection> connection_;
};

/// A server's error, for people.
std::string describe_refusal(const Answer& error);

}  // namespace muster::cli
