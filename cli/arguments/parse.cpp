#include "cli/arguments/manual.hpp"
#include "cli/arguments/subcommands.hpp"
#include "cli/output/terminal.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

/// Leaves out the notes that CLI11 puts beside each option, which the descriptions say better.
class Help : public CLI::Formatter {
 public:
  Help() { column_width(28); }

  /// Versions of CLI11 differ in the empty lines at the end.
  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override {
    std::string help = Formatter::make_help(app, std::move(name), mode);
    while (help.ends_with("\n\n")) help.pop_back();
    return help;
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_expected_max() == 0 ? "" : ' ' + option->get_type_name();
  }

  std::string make_option_usage(const CLI::Option* option) const override {
    const std::string name = make_option_name(option, true);
    if (name == "QUEUE..." || name == "STEP") return name + " -- COMMAND...";
    return option->get_required() ? name : '[' + name + ']';
  }
};

/// The words that name the subcommand, as far as they were read: "muster cluster remove".
std::string chosen(const CLI::App& app) {
  const auto below = app.get_subcommands();
  return below.empty() ? app.get_name() : app.get_name() + ' ' + chosen(*below.front());
}

}  // namespace

std::optional<Invocation> parse_arguments(std::vector<std::string> arguments) {
  CLI::App app{"Muster runs background jobs, and keeps them through crashes.", "muster"};
  app.set_version_flag("--version", "muster " MUSTER_VERSION, "Print the version and exit");
  app.require_subcommand(0, 1);
  app.formatter(std::make_shared<Help>());

  std::optional<Invocation> invocation;
  Subcommands all{app, arguments, invocation};
  for (const auto add : {add_serve_command, add_job_commands, add_operating_commands,
                         add_step_commands, add_node_commands, add_actor_commands,
                         add_cron_commands, add_topic_commands, add_cluster_commands})
    add(all);
  std::string shell;
  CLI::App* completion = app.add_subcommand("completion", "Print a shell's completion script");
  Syntax{*completion}.text("SHELL", "", "bash, zsh or fish", shell)->required();
  const CLI::App* manual = app.add_subcommand("manual", "Print the man page");
  app.footer("`muster SUBCOMMAND --help` says more. Exit 0 is success, 1 failure, 2 wrong usage.");

  if (!arguments.empty() && arguments.front() == "__complete") {
    print(completions(app, {arguments.begin() + 1, arguments.end()}));
    return std::nullopt;
  }
  try {
    std::ranges::reverse(arguments);  // CLI11 reads from the back.
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    print(app.help());
    return std::nullopt;
  } catch (const CLI::CallForVersion& version) {
    print(std::string{version.what()} + '\n');
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw UsageError{runtime::printable(error.what()) + "\nSee `" + chosen(app) + " --help`."};
  }
  if (completion->parsed() || manual->parsed()) {
    print(manual->parsed() ? man_page(app) : completion_script(shell));
    return std::nullopt;
  }
  if (!invocation) throw UsageError{"a subcommand is needed\n\n" + app.help()};
  return invocation;
}

}  // namespace muster::cli
