#include "gateways/auth/guard.hpp"

#include <algorithm>
#include <utility>

#include "protocol/table.hpp"
#include "runtime/model/glob.hpp"

namespace muster::gateway {
namespace {

using protocol::AnySpec;

/// Each look-up brings the job's body along.
constexpr std::size_t lookups_at_once = 8;

bool allows(Role role, const AnySpec& spec) {
  switch (role) {
    case Role::reader: return spec.roles.reader;
    case Role::producer: return spec.roles.producer;
    case Role::worker: return spec.roles.worker;
    case Role::admin: break;
  }
  return true;
}

/// Why the role may not have this plan.
std::optional<std::string> objection(Role role, const AnySpec& spec, const Plan& plan) {
  const bool changes =
      !plan.operations.empty() && !std::holds_alternative<runtime::Query>(plan.operations.front());
  const bool goes_too_far = spec.roles.only_to_ask && changes && role != Role::admin;
  if (allows(role, spec) && !goes_too_far) return std::nullopt;
  const auto& siblings = protocol::find_command(spec.command)->specs;
  // A mistaken command may have been meant as one that is allowed.
  if (plan.is_settled &&
      std::ranges::any_of(siblings, [role](auto* each) { return allows(role, *each); }))
    return std::nullopt;
  const bool alike =
      std::ranges::all_of(siblings, [&spec](auto* each) { return each->roles == spec.roles; });
  return std::string{"a "}
      .append(role_names.at(static_cast<std::size_t>(role)))
      .append(alike && !goes_too_far ? "'s token may not use " : "'s token may not do this with ")
      .append(spec.command);
}

/// Whether it covers all that `wanted` can match. It may say no where that is hard to tell.
bool covers_glob(const Permit& permit, std::string_view wanted) {
  if (!runtime::is_glob(wanted)) return permit.covers(wanted);
  return std::ranges::any_of(permit.globs, [wanted](std::string_view glob) {
    const std::string_view stem = glob.substr(0, glob.size() - 1);
    return glob == wanted ||
           (glob.ends_with('*') && !runtime::is_glob(stem) && wanted.starts_with(stem));
  });
}

Plan forbid(std::string why) { return refuse({runtime::ErrorCode::no_permission, std::move(why)}); }

Plan forbid_name(std::string_view name) { return refuse(not_covered_error(name)); }

Plan plan_of(protocol::ParsedRequest request, const Planner& planner, const Host& host) {
  if (request.error) return refuse(std::move(*request.error));
  Plan plan = planner(*request.invocation, host);
  plan.invocation = std::move(request.invocation);
  return plan;
}

}  // namespace

Plan Guard::admit(protocol::ParsedRequest request, const Planner& planner, const Host& host,
                  const Client& client) {
  if (!host.keyring) return plan_of(std::move(request), planner, host);
  // What follows a sign-in must be judged by the token that it gives.
  if (client.trusted || (request.spec != nullptr && request.spec->roles.anonymous))
    return by_itself(plan_of(std::move(request), planner, host));
  permit_ = host.permit_of(client.credential);
  if (!permit_) return refuse(no_token_error());
  if (request.spec == nullptr) return plan_of(std::move(request), planner, host);

  const AnySpec& spec = *request.spec;
  // Planning takes the request apart, so what it names is noted first.
  protocol::Reach reach;
  if (!permit_->covers_all() && request.invocation) {
    protocol::Parameters parameters{protocol::Dialect::resp};
    request.invocation->bind(parameters);
    reach = reach_of(parameters);
  }
  Plan plan = plan_of(std::move(request), planner, host);
  if (auto why = objection(permit_->role, spec, plan)) return forbid(std::move(*why));
  if (plan.is_settled || permit_->covers_all()) return plan;
  if (spec.scope == protocol::Scope::everything)
    return forbid("this needs a token that covers every queue");
  return confine(std::move(plan), std::move(reach));
}

std::optional<runtime::Error> Guard::recheck(const Host& host, const Client& client) const {
  if (client.trusted || !permit_) return std::nullopt;
  const auto present = host.permit_of(client.credential);
  if (!present) return no_token_error();
  if (*present == *permit_) return std::nullopt;
  return runtime::Error{runtime::ErrorCode::unavailable,
                        "what this token permits has changed; ask again"};
}

Plan Guard::confine(Plan plan, protocol::Reach reach) {
  for (const std::string& name : reach.names) {
    if (!permit_->covers(name)) return forbid_name(name);
  }
  for (const std::string& glob : reach.globs) {
    if (!covers_glob(*permit_, glob)) return forbid_name(glob);
  }
  plan.confined_to = permit_;
  kept_ = std::move(plan);
  unchecked_ = std::move(reach.jobs);
  return resume().value();
}

std::optional<Plan> Guard::resume() {
  if (unchecked_.empty()) return std::exchange(kept_, std::nullopt);
  // A job never changes its queue. One that is unknown is left for the request to answer.
  Plan lookup = by_itself(answer([this](Responder& response) {
    for (const runtime::Reply& reply : response.replies) {
      const auto* job = std::get_if<runtime::JobInfo>(&reply);
      if (const auto* error = std::get_if<runtime::Error>(&reply)) {
        kept_ = refuse(*error);
      } else if (job != nullptr && !permit_->covers(job->queue)) {
        kept_ = forbid("this token does not cover the queue of " + to_string(job->id));
      } else {
        continue;
      }
      return unchecked_.clear();
    }
  }));
  while (!unchecked_.empty() && lookup.operations.size() < lookups_at_once) {
    lookup.operations.emplace_back(runtime::Query{runtime::ShowJob{unchecked_.back()}});
    unchecked_.pop_back();
  }
  return lookup;
}

}  // namespace muster::gateway
