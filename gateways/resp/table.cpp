#include "gateways/resp/table.hpp"

#include <array>

#include "runtime/model/text.hpp"

namespace muster::resp {

std::span<const CommandGroup* const> command_groups() {
  // The busiest come first, since `find_command` looks through them in order.
  static constexpr std::array all{&job_commands,   &topic_commands,      &lease_commands,
                                  &step_commands,  &queue_commands,      &inspection_commands,
                                  &cron_commands,  &connection_commands, &node_commands,
                                  &census_commands};
  return all;
}

const CommandSpec* find_command(std::string_view name) {
  for (const CommandGroup* group : command_groups()) {
    for (const CommandSpec& command : group->commands) {
      if (runtime::equal_ignoring_case(command.name, name)) return &command;
    }
  }
  return nullptr;
}

Plan plan_request(const Request& request, const Host& host) {
  const CommandSpec* command = find_command(request[0]);
  if (command == nullptr) {
    return refuse({runtime::ErrorCode::invalid,
                   "unknown command '" + runtime::printable(request[0], 80) + "'"});
  }
  Arguments arguments{request};
  if (arguments.left() < command->least_arguments || arguments.left() > command->most_arguments) {
    std::string message = "wrong number of arguments; usage: ";
    message.append(command->name).append(command->usage.empty() ? "" : " ").append(command->usage);
    return refuse({runtime::ErrorCode::invalid, std::move(message)});
  }
  Plan plan = command->plan(arguments, host);
  arguments.refuse_unknown();
  if (auto& error = arguments.error()) return refuse(std::move(*error));
  return plan;
}

}  // namespace muster::resp
