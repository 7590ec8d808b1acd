#include "protocol/table.hpp"

#include <algorithm>
#include <array>

namespace muster::protocol {
namespace {

/// The grammar of one operation, or of one object in it.
struct Synopsis {
  std::string usage;
  std::size_t least = 0;
  std::size_t most = 0;

  explicit Synopsis(const Parameters& parameters, std::string_view first_word = {})
      : usage(first_word), least(first_word.empty() ? 0 : 1), most(least) {
    std::size_t options = 0;
    for (const Parameter& parameter : parameters.list) {
      if (!parameter.in_resp) continue;
      const std::string term = term_for(parameter);
      if (parameter.group.empty() || !usage.ends_with(term))
        usage.append(usage.empty() ? "" : " ").append(term);
      least += parameter.required ? 1 : 0;
      options += parameter.keyword.empty() ? 0 : 1;
      // Of several options, each may be given again, and the last counts.
      const bool endless = most == Grammar::any || parameter.repeated || options > 1;
      most = endless
                 ? Grammar::any
                 : most + 1 +
                       (parameter.keyword.empty() ? 0 : std::ranges::count(parameter.usage, ' '));
    }
  }

  static std::string term_for(const Parameter& parameter) {
    if (!parameter.group.empty()) return std::string{parameter.group};
    const std::string more = parameter.repeated ? "..." : "";
    if (parameter.codec->bind_item != nullptr) {
      Parameters item{Dialect::resp};
      parameter.codec->bind_item(parameter.member, Codec::appended, item);
      return '[' + Synopsis{item, parameter.keyword}.usage + ']' + more;
    }
    std::string term{parameter.usage};
    if (!parameter.keyword.empty() && !parameter.required) return '[' + term + ']' + more;
    if (!term.empty()) return term;
    term.append(parameter.name).append(more);
    return parameter.required ? term : '[' + term + ']';
  }
};

void add_to(CommandInfo& command, const AnySpec& spec) {
  command.specs.push_back(&spec);
  if (spec.is_http_only) return;
  if (const auto& grammar = command.specs.front()->grammar) {
    command.usage = grammar->usage;
    command.least_arguments = grammar->least;
    command.most_arguments = grammar->most;
    return;
  }
  const auto blank = spec.invoke();
  Parameters parameters{Dialect::resp};
  blank->bind(parameters);
  const Synopsis synopsis{parameters, spec.subcommand};
  command.usage += (command.usage.empty() ? "" : " | ") + synopsis.usage;
  command.least_arguments = std::min(command.least_arguments, synopsis.least);
  command.most_arguments = std::max(command.most_arguments, synopsis.most);
}

std::vector<CommandInfo> gather_commands() {
  std::vector<CommandInfo> all;
  // The busiest come first, since `find_command` looks through them in order.
  for (const Group* group :
       {&job_operations, &topic_operations, &lease_operations, &journal_operations,
        &step_operations, &stream_operations, &actor_operations, &queue_operations,
        &inspection_operations, &cron_operations, &connection_operations, &node_operations,
        &census_operations, &worker_operations}) {
    for (const AnySpec* spec : group->specs) {
      if (all.empty() || all.back().name != spec->command)
        all.push_back({spec->command, group->name, spec->summary, {}, Grammar::any});
      add_to(all.back(), *spec);
    }
  }
  return all;
}

}  // namespace

std::span<const CommandInfo> commands() {
  static const std::vector<CommandInfo> all = gather_commands();
  return all;
}

const CommandInfo* find_command(std::string_view name) {
  for (const CommandInfo& command : commands()) {
    if (command.name.size() == name.size() && runtime::equal_ignoring_case(command.name, name))
      return &command;
  }
  return nullptr;
}

}  // namespace muster::protocol
