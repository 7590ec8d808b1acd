#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gateways/server/plan.hpp"

namespace muster::gateway {

/// Holds one connection's requests to what its token permits, by their specs' roles and scopes.
///
/// Neither a job's id nor a schedule's name shows its queue. So for a token that has only some
/// queues, such a request is kept back behind plans that look them up, and that give no answer.
class Guard {
 public:
  /// The request's plan, or that of its refusal.
  Plan admit(protocol::ParsedRequest request, const Planner& planner, const Host& host,
             const Client& client);
  /// What comes of a request that was kept back. Ask once the last plan has been answered.
  std::optional<Plan> resume();
  /// Why the latest request, which has waited, may no longer have its answer.
  [[nodiscard]] std::optional<runtime::Error> recheck(const Host& host, const Client& client) const;

 private:
  Plan confine(Plan plan, protocol::Reach reach);
  Plan look_up_jobs();
  Plan look_up_schedule(std::string name);

  std::shared_ptr<const Permit> permit_;
  std::optional<Plan> kept_;
  std::vector<runtime::JobId> unchecked_;
  std::optional<std::string> unchecked_schedule_;
};

inline runtime::Error no_token_error() {
  return {runtime::ErrorCode::no_auth, "this node needs a valid token"};
}

}  // namespace muster::gateway
