#pragma once

#include "tests/runtime/simulation/clients/office.hpp"

namespace muster::simulation {

/// A job in a worker's hands.
struct Holder {
  Office& office;
  Node& node;
  Grant grant;

  [[nodiscard]] const Life& life() const { return office.chronicle.at(grant.id); }

  /// Sends an operation that has the job's token. It must be obeyed if the lease still stands when
  /// it is answered, and refused if the lease was over when it was sent. `then` gets any reply but
  /// a refusal of the token or a timeout. After a timeout, what is `repeatable` may be sent again.
  void speak(const Operation& operation, bool repeatable, const Caller::Then& then = {}) const;
};

}  // namespace muster::simulation
