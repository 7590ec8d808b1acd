#include "gateways/sqs/actions.hpp"

namespace muster::sqs {
namespace {

const Action* find_among(std::initializer_list<std::span<const Action>> tables,
                         std::string_view name) {
  for (const std::span<const Action> table : tables) {
    for (const Action& action : table) {
      if (action.name == name) return &action;
    }
  }
  return nullptr;
}

bool is_for(For who, const gateway::Permit& permit) {
  using gateway::Role;
  switch (who) {
    case For::everyone: return !permit.roles.empty();
    case For::readers: return permit.has(Role::reader);
    case For::senders: return permit.has(Role::producer) || permit.has(Role::worker);
    case For::workers: return permit.has(Role::worker);
    case For::admin: break;
  }
  return false;
}

}  // namespace

const Action* find_action(Protocol protocol, std::string_view name) {
  if (protocol == Protocol::sns_query)
    return find_among({topic_actions(), subscription_actions(), topic_permission_actions()}, name);
  return find_among({sending_actions(), receiving_actions(), queue_actions(), redrive_actions(),
                     queue_permission_actions()},
                    name);
}

void check_rights(const Action& action, const gateway::Permit& permit) {
  if (permit.has(gateway::Role::admin) || is_for(action.who, permit)) return;
  const std::string name{action.name};
  if (permit.allowed.contains(name) || permit.allowed.contains(name.substr(0, name.rfind("Batch"))))
    return;
  throw Fault{codes::denied, permit.call_it("key") + " may not use " + name};
}

}  // namespace muster::sqs
