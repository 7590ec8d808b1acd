// Planners for jobs and their leases.

#include "protocol/operations/jobs.hpp"

#include <array>

#include "gateways/planners/planners.hpp"
#include "gateways/server/limits.hpp"
#include "protocol/operations/leases.hpp"
#include "protocol/operations/steps.hpp"
#include "runtime/model/limits.hpp"

namespace muster::gateway {
namespace {

using runtime::Error;
using runtime::ErrorCode;

Plan plan_add(protocol::Invocation& invocation, const Host& host) {
  auto& request = protocol::add_job.request_of(invocation);
  const std::uint64_t copies = request.copies.value_or(1);
  if (copies > 1 && request.add.job.options.lease == runtime::Millis{0})
    return refuse({ErrorCode::invalid, "RETRY 0 cannot be combined with REPLICATE above 1"});
  if (copies == 1 || copies <= host.cluster_size()) return submit(invocation);
  // As in Disque, a mistake in the job itself is named first.
  return refuse(
      check(runtime::Command{std::move(request.add)})
          .value_or(Error{ErrorCode::no_replicas, "REPLICATE " + std::to_string(copies) +
                                                      " needs more nodes than the cluster's " +
                                                      std::to_string(host.cluster_size())}));
}

/// A mistake in any job refuses them all.
Plan plan_additions(std::vector<runtime::NewJob>& jobs, const Host& /*host*/) {
  if (jobs.size() > limits::commands_in_flight) {
    return refuse({ErrorCode::too_big, "the request has " + std::to_string(jobs.size()) +
                                           " jobs; the limit is " +
                                           std::to_string(limits::commands_in_flight)});
  }
  Plan plan = answer([](Responder& response) {
    std::vector<protocol::Addition> additions;
    additions.reserve(response.replies.size());
    for (const runtime::Reply& reply : response.replies) {
      const auto* added = std::get_if<runtime::Added>(&reply);
      additions.push_back(added != nullptr ? protocol::Addition{.id = added->id}
                                           : protocol::Addition{std::get<Error>(reply)});
    }
    response.reply(protocol::add_jobs, std::move(additions));
  });
  plan.operations.reserve(jobs.size());
  for (runtime::NewJob& job : jobs) {
    plan.operations.push_back(protocol::to_operation(runtime::Add{std::move(job)}));
    if (auto mistake = check(std::get<runtime::Command>(plan.operations.back()))) {
      mistake->message.insert(0, "job " + std::to_string(plan.operations.size()) + ": ");
      return refuse(std::move(*mistake));
    }
  }
  return plan;
}

/// The router takes several steps to place a child that has a key.
Plan plan_spawn(protocol::Invocation& invocation, const Host& /*host*/) {
  const auto& options = protocol::spawn_child.request_of(invocation).action.job.options;
  return options.scheduling->key.empty() ? submit(invocation) : by_itself(submit(invocation));
}

Plan plan_renewals(protocol::RenewLeases& request, const Host& /*host*/) {
  if (request.tokens.size() > runtime::limits::jobs_per_command) {
    return refuse({ErrorCode::too_big, "the command has " + std::to_string(request.tokens.size()) +
                                           " tokens; the limit is " +
                                           std::to_string(runtime::limits::jobs_per_command)});
  }
  Plan plan;
  std::vector<protocol::Renewal> renewals;
  for (const std::string& text : std::exchange(request.tokens, {})) {
    auto token = runtime::parse_job_ref(text);
    // Unlike WORKING, this must never take hold of a job, as a bare id would.
    if (token && !token->fence) token = runtime::bare_id_error();
    renewals.push_back({token ? std::nullopt : std::optional{token.error()}});
    if (token) plan.operations.push_back(protocol::to_operation(runtime::Heartbeat{.job = *token}));
  }
  plan.respond = [renewals = std::move(renewals)](Responder& response) mutable {
    auto reply = response.replies.begin();
    for (protocol::Renewal& renewal : renewals) {
      if (renewal.error) continue;
      if (const auto* renewed = std::get_if<runtime::Renewed>(&*reply))
        renewal.left = renewed->left;
      if (const auto* error = std::get_if<Error>(&*reply++)) renewal.error = *error;
    }
    response.reply(protocol::renew_leases, std::move(renewals));
  };
  return plan;
}

constexpr auto for_jobs =
    std::to_array<PlannerEntry>({{&protocol::add_job, plan_add},
                                 planned_by<protocol::add_jobs, plan_additions>(),
                                 {&protocol::spawn_child, plan_spawn},
                                 planned_by<protocol::renew_leases, plan_renewals>()});

}  // namespace

constexpr std::span<const PlannerEntry> job_planners = for_jobs;

}  // namespace muster::gateway
