#pragma once

// A subcommand may have a `describe`, which names its flags, and a `complete`, which checks them
// together once they have all been read. One that talks to a node also gets the flags for that,
// unless its `describe` has added them, with a help of its own for --json.

#include "cli/arguments/syntax.hpp"

namespace muster::cli {

/// The subcommands of the program, or of a group such as `cron`. The help lists them in the order
/// of adding.
class Subcommands {
 public:
  /// Parsing leaves the one that was asked for in `chosen`.
  Subcommands(CLI::App& app, std::vector<std::string>& arguments, std::optional<Invocation>& chosen)
      : app_(app), arguments_(arguments), chosen_(chosen) {}

  template <class Command>
  void add(Text name, Text summary, void (*describe)(Syntax, Command&) = nullptr,
           void (*complete)(Command&) = nullptr) {
    const auto command = std::make_shared<Command>();
    if constexpr (requires { command->command; }) command->command = take_command(name);
    CLI::App& subcommand = *app_.add_subcommand(name, summary);
    if (describe != nullptr) describe(Syntax{subcommand}, *command);
    if constexpr (requires { command->client; }) {
      if (!subcommand.get_option_no_throw("--json")) Syntax{subcommand}.client(command->client);
    }
    subcommand.callback([&chosen = chosen_, command, complete] {
      if (complete != nullptr) complete(*command);
      chosen = *command;
    });
  }

  Subcommands group(Text name, Text summary) {
    return {*app_.add_subcommand(name, summary)->require_subcommand(1), arguments_, chosen_};
  }

 private:
  /// Cuts off what follows `--`, which CLI11 would take for more operands.
  std::vector<std::string> take_command(Text subcommand) {
    const auto dashes = std::ranges::find(arguments_, "--");
    if (dashes == arguments_.end() || arguments_.front() != subcommand) return {};
    std::vector<std::string> command{dashes + 1, arguments_.end()};
    arguments_.erase(dashes, arguments_.end());
    return command;
  }

  CLI::App& app_;
  std::vector<std::string>& arguments_;
  std::optional<Invocation>& chosen_;
};

void add_serve_command(Subcommands& all);
void add_job_commands(Subcommands& all);
void add_operating_commands(Subcommands& all);
void add_outbox_command(Subcommands& all);
void add_step_commands(Subcommands& all);
void add_node_commands(Subcommands& all);
void add_actor_commands(Subcommands& all);
void add_cron_commands(Subcommands& all);
void add_topic_commands(Subcommands& all);
void add_cluster_commands(Subcommands& all);

}  // namespace muster::cli
