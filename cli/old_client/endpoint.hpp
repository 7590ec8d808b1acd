#pragma once

// A server's name may have several addresses, each of them a node.

#include <compare>
#include <memory>
#include <string>
#include <vector>

#include "cli/arguments/address.hpp"

namespace muster::cli {

struct Endpoint {
  Address server;  ///< As it was given. A certificate must be for this host.
  std::string ip;  ///< Empty until the name has been looked up.

  auto operator<=>(const Endpoint&) const = default;
};

std::string to_string(const Endpoint& endpoint);

/// Puts it last among its name's addresses, for the whole process.
void note_failure(const Endpoint& endpoint);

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

}  // namespace muster::cli
