#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "gateways/resp/request.hpp"
#include "gateways/server/plan.hpp"

namespace muster::resp {

/// Holds one connection's commands to what its token permits.
///
/// An id does not show its job's queue. So for a token that has only some queues, a command that
/// names jobs is kept back behind plans that look them up, and that write no reply.
class Guard {
 public:
  /// In place of `plan_request`, on a node with tokens.
  Plan admit(const Request& request, const Host& host, const Client& client);
  /// What comes of a command that was kept back. Ask once the last plan has been answered.
  std::optional<Plan> resume();
  /// Why the latest command, which has waited, may no longer have its answer.
  [[nodiscard]] std::optional<runtime::Error> recheck(const Host& host, const Client& client) const;
  /// Whether a command waits for its jobs to be looked up.
  [[nodiscard]] bool keeps_command() const { return kept_.has_value(); }

 private:
  Plan confine(Plan plan);

  std::shared_ptr<const Permit> permit_;
  std::optional<Plan> kept_;
  std::vector<runtime::JobId> unchecked_;
};

inline runtime::Error no_token_error() {
  return {runtime::ErrorCode::no_auth, "this node needs a valid token"};
}

}  // namespace muster::resp
