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

/// Has a `Command` made of each job. A mistake in any refuses them all.
template <class Command, class Job>
Plan plan_batch(std::vector<Job>& jobs, Plan plan) {
  if (jobs.size() > limits::commands_in_flight) {
    return refuse({ErrorCode::too_big, "the request has " + std::to_string(jobs.size()) +
                                           " jobs; the limit is " +
                                           std::to_string(limits::commands_in_flight)});
  }
  plan.is_refused_whole = true;
  plan.operations.reserve(jobs.size());
  for (Job& job : std::exchange(jobs, {})) {
    plan.operations.push_back(protocol::to_operation(Command{std::move(job)}));
    if (auto mistake = mistake_in(plan.operations.back())) {
      mistake->message.insert(0, "job " + std::to_string(plan.operations.size()) + ": ");
      return refuse(std::move(*mistake));
    }
  }
  return plan;
}

Plan plan_additions(std::vector<runtime::NewJob>& jobs, const Host& /*host*/) {
  const auto respond = [](Responder& response) {
    std::vector<protocol::IdOrRefusal> ids;
    ids.reserve(response.replies.size());
    for (const runtime::Reply& reply : response.replies) {
      const auto* added = std::get_if<runtime::Added>(&reply);
      ids.push_back(added != nullptr ? protocol::IdOrRefusal{.id = added->id}
                                     : protocol::IdOrRefusal{std::get<Error>(reply)});
    }
    response.reply(protocol::add_jobs, std::move(ids));
  };
  return plan_batch<runtime::Add>(jobs, answer(respond));
}

Plan plan_finishes(std::vector<runtime::Finish>& finishes, const Host& /*host*/) {
  return finish_then(finishes, [](Responder& response, std::vector<protocol::IdOrRefusal> ids) {
    response.reply(protocol::finish_jobs, std::move(ids));
  });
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
                                 planned_by<protocol::finish_jobs, plan_finishes>(),
                                 {&protocol::spawn_child, plan_spawn},
                                 planned_by<protocol::renew_leases, plan_renewals>()});

}  // namespace

Plan finish_then(std::vector<runtime::Finish>& finishes, AfterFinishes after) {
  std::vector<protocol::IdOrRefusal> ids;
  ids.reserve(finishes.size());
  for (const runtime::Finish& finish : finishes) ids.push_back({.id = finish.job.id});
  auto respond = [ids = std::move(ids), after = std::move(after)](Responder& response) mutable {
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (const auto* error = std::get_if<Error>(&response.replies[i])) ids[i].error = *error;
    }
    after(response, std::move(ids));
  };
  return plan_batch<runtime::Finish>(finishes, answer(std::move(respond)));
}

constexpr std::span<const PlannerEntry> job_planners = for_jobs;

}  // namespace muster::gateway
