#include "gateways/auth/rights.hpp"

#include <algorithm>

#include "protocol/table.hpp"
#include "runtime/model/text.hpp"

namespace muster::gateway {
namespace {

using protocol::AnySpec;

bool is_allowed_by_name(const Permit& permit, const AnySpec& spec) {
  return !permit.allowed.empty() && permit.allowed.contains(right_to(spec));
}

/// Every token has these, or its client could not even keep a connection.
bool is_about_the_connection(const AnySpec& spec) {
  const auto specs = protocol::connection_operations.specs;
  return std::ranges::find(specs, &spec) != specs.end();
}

bool may_use(const Permit& permit, const AnySpec& spec, bool to_change) {
  const protocol::Roles& roles = spec.roles;
  const bool by_role = (roles.reader && permit.has(Role::reader)) ||
                       (roles.producer && permit.has(Role::producer)) ||
                       (roles.worker && permit.has(Role::worker));
  return (by_role && !(to_change && roles.only_to_ask)) || permit.has(Role::admin) ||
         is_allowed_by_name(permit, spec) || is_about_the_connection(spec);
}

}  // namespace

std::string right_to(const AnySpec& spec) {
  return std::string{spec.command}
      .append(spec.subcommand.empty() ? "" : " ")
      .append(spec.subcommand);
}

std::vector<const AnySpec*> operations_named(std::string_view word) {
  const protocol::CommandInfo* command = protocol::find_command(word.substr(0, word.find(' ')));
  if (command == nullptr) return {};
  std::vector<const AnySpec*> named = command->specs;
  std::erase_if(named, [word](const AnySpec* spec) {
    return !runtime::equal_ignoring_case(right_to(*spec), word);
  });
  return named.empty() && word.size() == command->name.size() ? command->specs : named;
}

bool needs_more_queues(const Permit& permit, const AnySpec& spec) {
  if (spec.scope == protocol::Scope::named || permit.covers_all()) return false;
  // All queues share the names of schedules, so no role brings these to a confined token.
  return spec.command != "CRON" || !is_allowed_by_name(permit, spec);
}

std::optional<std::string> objection(const Permit& permit, const AnySpec& spec, const Plan& plan) {
  const bool changes =
      !plan.operations.empty() && !std::holds_alternative<runtime::Query>(plan.operations.front());
  if (may_use(permit, spec, changes)) return std::nullopt;
  const auto& siblings = protocol::find_command(spec.command)->specs;
  const bool has_another_form = std::ranges::any_of(
      siblings, [&permit](auto* each) { return may_use(permit, *each, /*to_change=*/false); });
  // A mistaken command may have been meant as one that is allowed.
  if (plan.is_settled && has_another_form) return std::nullopt;
  const std::string whose = permit.call_it("token");
  if (has_another_form && spec.subcommand.empty())
    return whose + " may not do this with " + std::string{spec.command};
  return whose + " may not use " + (plan.is_settled ? std::string{spec.command} : right_to(spec));
}

std::vector<std::string> usable_routes(const Permit& permit) {
  std::vector<std::string> names;
  for (const protocol::CommandInfo& command : protocol::commands()) {
    for (const AnySpec* spec : command.specs) {
      if (!spec->route.request.empty() && may_use(permit, *spec, /*to_change=*/true) &&
          !needs_more_queues(permit, *spec))
        names.emplace_back(spec->route.name);
    }
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace muster::gateway
