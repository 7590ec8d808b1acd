#include "gateways/auth/guard.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "gateways/auth/concealment.hpp"
#include "gateways/auth/reach.hpp"
#include "gateways/resp/table.hpp"
#include "runtime/model/glob.hpp"

namespace muster::resp {
namespace {

/// Each look-up brings the job's body along.
constexpr std::size_t lookups_at_once = 8;

// The commands of each role but admin, each between spaces. One that is in no list is admin's.
constexpr std::string_view to_sign_in = " AUTH HELLO QUIT ";
constexpr std::string_view for_every_role =
    " PING ECHO CLIENT COMMAND INFO CLUSTER SHOW HISTORY WAITJOB QLEN QSTAT QCONFIG PAUSE TSTAT"
    " TCONFIG ";
constexpr auto for_role = std::to_array<std::string_view>({
    " JSCAN QSCAN QTOP QTREND QPEEK CRON TREE TSCAN TREAD ",
    " ADDJOB SIGNAL TADD TBATCH ",
    " GETJOB WORKING HEARTBEAT FINISH FAIL RELEASE ACKJOB FASTACK NACK STEPGET STEPSET CHECKPOINT"
    " STEPFAIL SLEEP AWAIT SPAWN JOIN UNDO TREAD TPOLL TCOMMIT TJOIN TLEAVE ",
});
/// These have forms that read and forms that change. The latter are admin's.
constexpr std::string_view only_to_read = " CLUSTER QCONFIG PAUSE TCONFIG CRON ";

bool lists(std::string_view commands, const CommandSpec& command) {
  return commands.find(' ' + std::string{command.name} + ' ') != std::string_view::npos;
}

bool role_allows(Role role, const CommandSpec& command, const Plan& plan) {
  if (role == Role::admin) return true;
  if (lists(only_to_read, command) && !plan.operations.empty() &&
      !std::holds_alternative<runtime::Query>(plan.operations.front())) {
    return false;
  }
  return lists(for_every_role, command) ||
         lists(for_role.at(static_cast<std::size_t>(role)), command);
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

}  // namespace

Plan Guard::admit(const Request& request, const Host& host, const Client& client) {
  const CommandSpec* command = find_command(request[0]);
  if (client.trusted || (command != nullptr && lists(to_sign_in, *command))) {
    Plan plan = plan_request(request, host);
    // What follows must be judged by the token that this gives.
    return plan.later == Plan::Later::proceed ? by_itself(std::move(plan)) : std::move(plan);
  }
  permit_ = host.permit_of(client.credential);
  if (!permit_) return refuse(no_token_error());
  Plan plan = plan_request(request, host);
  if (command == nullptr) return plan;
  if (!role_allows(permit_->role, *command, plan)) {
    return forbid(std::string{"a "}
                      .append(role_names.at(static_cast<std::size_t>(permit_->role)))
                      .append(lists(only_to_read, *command) ? "'s token may not do this with "
                                                            : "'s token may not use ")
                      .append(command->name));
  }
  if (permit_->covers_all()) return plan;
  if (command->name == "RESTART") return forbid("this needs a token that covers every queue");
  return confine(std::move(plan));
}

std::optional<runtime::Error> Guard::recheck(const Host& host, const Client& client) const {
  if (client.trusted || !permit_) return std::nullopt;
  const auto present = host.permit_of(client.credential);
  if (!present) return no_token_error();
  if (*present == *permit_) return std::nullopt;
  return runtime::Error{runtime::ErrorCode::unavailable,
                        "what this token permits has changed; ask again"};
}

Plan Guard::confine(Plan plan) {
  Reach reach = reach_of(plan.operations);
  if (reach.everything) return forbid("this needs a token that covers every queue");
  for (const std::string_view name : reach.names) {
    if (!permit_->covers(name)) return forbid_name(name);
  }
  for (const std::string_view glob : reach.globs) {
    if (!covers_glob(*permit_, glob)) return forbid_name(glob);
  }
  plan.respond = [permit = permit_, respond = std::move(plan.respond)](Response& response) {
    for (runtime::Reply& reply : response.replies) conceal(*permit, reply);
    respond(response);
  };
  kept_ = std::move(plan);
  unchecked_ = std::move(reach.jobs);
  return resume().value();
}

std::optional<Plan> Guard::resume() {
  if (unchecked_.empty()) return std::exchange(kept_, std::nullopt);
  // A job never changes its queue. One that is unknown is left for the command to answer.
  Plan lookup = by_itself(answer([this](Response& response) {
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

}  // namespace muster::resp
