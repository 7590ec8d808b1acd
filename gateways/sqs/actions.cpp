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

bool is_for(For who, gateway::Role role) {
  using gateway::Role;
  switch (who) {
    case For::everyone: return true;
    case For::readers: return role == Role::reader;
    case For::senders: return role == Role::producer || role == Role::worker;
    case For::workers: return role == Role::worker;
    case For::admin: break;
  }
  return false;
}

}  // namespace

const Action* find_action(Protocol protocol, std::string_view name) {
  if (protocol == Protocol::sns_query)
    return find_among({topic_actions(), subscription_actions()}, name);
  return find_among({sending_actions(), receiving_actions(), queue_actions(), redrive_actions(),
                     permission_actions()},
                    name);
}

void check_role(const Action& action, gateway::Role role) {
  if (role == gateway::Role::admin || is_for(action.who, role)) return;
  throw Fault{codes::denied, std::string{"a "}
                                 .append(gateway::role_names.at(static_cast<std::size_t>(role)))
                                 .append("'s key may not use ")
                                 .append(action.name)};
}

}  // namespace muster::sqs
