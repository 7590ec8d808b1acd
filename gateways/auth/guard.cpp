#include "gateways/auth/guard.hpp"

#include <algorithm>
#include <utility>

#include "gateways/auth/rights.hpp"
#include "protocol/operations/cron.hpp"
#include "runtime/model/glob.hpp"
#include "runtime/model/overloaded.hpp"
#include "runtime/model/text.hpp"

namespace muster::gateway {
namespace {

/// Each look-up brings the job's body along.
constexpr std::size_t lookups_at_once = 8;

/// The name of the schedule that it changes or runs.
std::optional<std::string> schedule_of(const Plan& plan) {
  if (plan.operations.empty()) return std::nullopt;
  const auto* cron =
      std::get_if<runtime::CronCommand>(std::get_if<runtime::Command>(&plan.operations.front()));
  if (cron == nullptr) return std::nullopt;
  return std::visit(
      runtime::Overloaded{[](const runtime::SetSchedule& set) { return set.schedule.name; },
                          [](const auto& other) { return other.name; }},
      cron->action);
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

  const protocol::AnySpec& spec = *request.spec;
  // Planning takes the request apart, so what it names is noted first.
  protocol::Reach reach;
  if (!permit_->covers_all() && request.invocation) {
    protocol::Parameters parameters{protocol::Dialect::resp};
    request.invocation->bind(parameters);
    reach = reach_of(parameters);
  }
  Plan plan = plan_of(std::move(request), planner, host);
  if (auto why = objection(*permit_, spec, plan)) return forbid(std::move(*why));
  if (plan.is_settled || permit_->covers_all()) return plan;
  if (needs_more_queues(*permit_, spec)) {
    return forbid("this needs a token that covers every queue" +
                  (schedule_of(plan) ? ", or that is allowed " + right_to(spec) : ""));
  }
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
  unchecked_schedule_ = schedule_of(plan);
  kept_ = std::move(plan);
  unchecked_ = std::move(reach.jobs);
  return resume().value();
}

std::optional<Plan> Guard::resume() {
  if (auto name = std::exchange(unchecked_schedule_, std::nullopt))
    return look_up_schedule(std::move(*name));
  if (!unchecked_.empty()) return look_up_jobs();
  return std::exchange(kept_, std::nullopt);
}

/// A schedule can move to another queue after this. docs/security.md says what follows from that.
Plan Guard::look_up_schedule(std::string name) {
  const auto judge = [this](Responder& response) {
    const runtime::Reply& reply = response.replies.front();
    if (const auto* error = std::get_if<runtime::Error>(&reply)) {
      kept_ = refuse(*error);
    } else if (const auto* info = std::get_if<runtime::ScheduleInfo>(&reply)) {
      if (permit_->covers(info->schedule.job.queue)) return;
      kept_ = forbid("this token does not cover the queue of the schedule '" +
                     runtime::printable(info->schedule.name, 80) + "'");
    } else if (kept_ && &kept_->invocation->spec != &protocol::set_schedule) {
      // Sent on, it could meet a schedule that someone else has just made.
      kept_->operations.clear();
      kept_->respond = [none = reply](Responder& later) mutable {
        later.invocation->answer(none, later.out);
      };
    }
  };
  return by_itself(ask(runtime::Query{runtime::ShowSchedule{std::move(name)}}, judge));
}

/// A job never changes its queue. One that is unknown is left for the request to answer.
Plan Guard::look_up_jobs() {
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
