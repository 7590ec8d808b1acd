#pragma once

// A server's name may have several addresses, each of them a node.

#include <chrono>
#include <compare>
#include <memory>
#include <string>
#include <vector>

#include "runtime/model/cluster/address.hpp"

namespace muster::client {

using Clock = std::chrono::steady_clock;
using runtime::Address;

struct Endpoint {
  Address server;  ///< As it was given. A certificate must be for this host.
  std::string ip;  ///< Empty until the name has been looked up.

  auto operator<=>(const Endpoint&) const = default;
};

std::string to_string(const Endpoint& endpoint);

// All the clients of a process share what they learn of failures.

void note_failure(const Endpoint& endpoint);
/// The clock's start if it has never failed.
Clock::time_point last_failure(const Endpoint& endpoint);
/// The order in which to try them: the one that failed most recently comes last.
std::vector<Address> by_last_failure(std::vector<Address> servers);

/// Looks a name up on a thread of its own, so that a slow resolver holds up no heartbeat. Its
/// functions throw `std::runtime_error` with the cause.
class Lookup {
 public:
  explicit Lookup(Address server);

  /// Becomes readable when there is an answer.
  [[nodiscard]] int descriptor() const;
  /// Waits for the answer. The address that failed most recently comes last.
  std::vector<Endpoint> take();

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
};

}  // namespace muster::client
