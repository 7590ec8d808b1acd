#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "gateways/resp/arguments.hpp"
#include "gateways/server/plan.hpp"

namespace muster::resp {

/// One row of the command table.
struct CommandSpec {
  static constexpr std::size_t any = SIZE_MAX;

  std::string_view name;
  std::size_t least_arguments;
  std::size_t most_arguments;
  /// Has no effect of its own: the plan is dropped if the arguments were refused.
  Plan (*plan)(Arguments& arguments, const Host& host);
  std::string_view usage;
  std::string_view summary;
};

/// For short, in the rows.
inline constexpr auto any = CommandSpec::any;

/// The commands of one file under commands/.
struct CommandGroup {
  std::string_view name;
  std::span<const CommandSpec> commands;
};

extern const CommandGroup job_commands;
extern const CommandGroup lease_commands;
extern const CommandGroup step_commands;
extern const CommandGroup queue_commands;
extern const CommandGroup topic_commands;
extern const CommandGroup cron_commands;
extern const CommandGroup inspection_commands;
extern const CommandGroup census_commands;
extern const CommandGroup connection_commands;
extern const CommandGroup node_commands;

std::span<const CommandGroup* const> command_groups();

/// Ignores case. Returns null for an unknown name.
const CommandSpec* find_command(std::string_view name);

/// The plan for a request, which is to answer with an error if it is not a proper command.
Plan plan_request(const Request& request, const Host& host);

}  // namespace muster::resp
