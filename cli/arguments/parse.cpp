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

  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_expected_max() == 0 ? "" : ' ' + option->get_type_name();
  }

  std::string make_option_usage(const CLI::Option* option) const override {
    const std::string name = make_option_name(option, true);
    if (name == "QUEUE..." || name == "STEP") return name + " -- COMMAND...";
    return option->get_required() ? name : '[' + name + ']';
  }
};

/// Cuts off what follows `--`, which CLI11 would take for more operands.
std::vector<std::string> take_command(std::vector<std::string>& arguments, Text subcommand) {
  const auto dashes = std::ranges::find(arguments, "--");
  if (dashes == arguments.end() || arguments.front() != subcommand) return {};
  std::vector<std::string> command{dashes + 1, arguments.end()};
  arguments.erase(dashes, arguments.end());
  return command;
}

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
  CLI::App* group = &app;
  const auto command = [&]<class Draft>(const char* name, const char* help, Draft start) {
    const auto draft = std::make_shared<Draft>(std::move(start));
    CLI::App& subcommand = *group->add_subcommand(name, help);
    describe(Syntax{subcommand}, *draft);
    subcommand.callback([&invocation, draft] { invocation = complete(*draft); });
  };
  command("serve", "Run a node", ServeFlags{});
  command("add", "Add jobs, and print their ids", Add{});
  command("work", "Run a command for each job", Work{.command = take_command(arguments, "work")});
  command("outbox", "Make a job of each row that is committed to a PostgreSQL table", Outbox{});
  command("show", "Show a job", Show{});
  command("queues", "List the queues, with their jobs by status", Queues{});
  command("top", "Watch the queues, failures, nodes and restarts", Top{});
  command("jobs", "List a queue's jobs", Jobs{});
  command("retry", "Make dead jobs ready again", Retry{});
  command("replay", "Add the jobs that finished in a time range again", Replay{});
  command("export", "Print jobs as JSON Lines, with their options", Export{});
  command("import", "Add the jobs of an export", Import{});
  command("cancel", "Cancel jobs, with their descendants", Cancel{});
  command("signal", "Send a signal to a job", Signal{});
  command("pause", "Pause a queue", Pause{});
  command("resume", "End a queue's pause", Resume{});
  command("configure", "Read or change a queue's settings", Configure{});
  command("step", "In a job: run a command once, and replay its output",
          Step{.command = take_command(arguments, "step")});
  command("sleep", "In a job: sleep without holding a worker", Sleep{});
  command("await", "In a job: wait for a signal, and print its payload", Await{});
  command("checkpoint", "In a job: record or read how far a loop has come", Checkpoint{});
  command("progress", "In a job: report its progress", Progress{});
  command("spawn", "In a job: start a child, and print its id", Spawn{});
  command("join", "In a job: wait for its children", Join{});
  command("undo", "In a job: name a job to run if it dies or is cancelled", Undo{});
  command("tree", "Show every node's supervision tree", Tree{});
  command("restart", "Kill an actor of the tree, as a crash would", Restart{});
  command("bench", "Measure how many jobs a second a node or a cluster takes", Bench{});
  command("certs", "Make an authority, and certificates for nodes", Certs{});
  command("backup", "Copy a running cluster into a folder", Backup{});
  command("restore", "Found a new cluster on a backup", Restore{});
  command("verify", "Check a stopped node's folder, or a backup", Verify{});
  group = app.add_subcommand("cron", "Add jobs on a schedule");
  group->require_subcommand(1);
  command("set", "Make or replace a schedule", CronSet{});
  command("del", "Delete a schedule", CronDelete{});
  command("list", "List the schedules", CronList{});
  command("next", "Print the coming times of an expression", CronNext{});
  group = app.add_subcommand("topic", "Append to a log, and read it");
  group->require_subcommand(1);
  command("add", "Append records, and print their partitions and offsets", TopicAdd{});
  command("read", "Print records", TopicRead{});
  command("list", "List the topics", TopicList{});
  command("groups", "Show a topic's consumer groups, with their lag", TopicGroups{});
  command("seek", "Move a consumer group", TopicSeek{});
  command("subscribe", "Make a job of each record", TopicSubscribe{});
  command("unsubscribe", "End a subscription", TopicSubscribe{.ends = true});
  command("config", "Read or change a topic's settings", TopicConfig{});
  group = app.add_subcommand("cluster", "Show or change the cluster's members");
  group->require_subcommand(1);
  command("status", "Show the members, and where each shard is", ClusterStatus{});
  command("remove", "Take a member out of the cluster", ClusterRemove{});
  command("recover", "Found a new cluster on the folders of a lost one", ClusterRecover{});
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
