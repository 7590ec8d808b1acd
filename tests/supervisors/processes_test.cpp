// Real processes, under a keeper and as children in a tree.

#include <fcntl.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>

#include "muster/supervisors/process.hpp"
#include "muster/supervisors/root.hpp"
#include "supervisors/process/spawn.hpp"
#include "tests/supervisors/stage.hpp"

namespace muster::supervisors::test {
namespace {

using namespace std::chrono_literals;

/// Prints the pids of four processes, each when it is set up: itself, one that ignores SIGTERM,
/// one in a session of its own, and one in a session of its own whose parent has gone.
/// Then it waits for its input to end.
const std::string unruly_family = R"(
  echo $$
  sh -c 'trap "" TERM; echo $$; exec sleep 600' &
  setsid sh -c 'trap "" TERM; echo $$; exec sleep 600' &
  (setsid sh -c 'echo $$; exec sleep 600' &)
  read -r line)";

Command shell(const std::string& script, int output = -1, int input = -1) {
  return {.argv = {"sh", "-c", script}, .input = input, .output = output};
}

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    EXPECT_EQ(::pipe2(ends.data(), O_CLOEXEC), 0);
    reader = Descriptor{ends[0]};
    writer = Descriptor{ends[1]};
  }

  [[nodiscard]] std::string read_until(char last) const {
    std::string text;
    pollfd watched{reader.get(), POLLIN, 0};
    for (char next = 0;
         ::poll(&watched, 1, 60'000) == 1 && ::read(reader.get(), &next, 1) == 1 && next != last;) {
      text += next;
    }
    return text;
  }
  [[nodiscard]] std::string read_line() const { return read_until('\n'); }
  [[nodiscard]] pid_t read_pid() const { return std::stoi(read_line()); }
  [[nodiscard]] std::vector<pid_t> read_family() const {
    return {read_pid(), read_pid(), read_pid(), read_pid()};
  }

  Descriptor reader;
  Descriptor writer;
};

/// A zombie exists too.
bool exists(pid_t pid) { return ::kill(pid, 0) == 0; }

int count_existing(const std::vector<pid_t>& pids) {
  int count = 0;
  for (const pid_t pid : pids) count += exists(pid);
  return count;
}

/// For a process that is left to init, which may be slow to reap it.
bool is_dead(pid_t pid) {
  std::string line;
  std::getline(std::ifstream{"/proc/" + std::to_string(pid) + "/stat"}, line);
  return line.empty() || line.find(") Z ") != line.npos;
}

std::string outcome(Keeper& keeper, const Command& command) {
  const std::error_code error = keeper.run(command);
  return error ? error.message() : keeper.wait().describe();
}

std::string output_of(Keeper& keeper, Command command) {
  Pipe output;
  command.output = output.writer.get();
  EXPECT_EQ(outcome(keeper, command), "exit code 0");
  output.writer = {};
  return output.read_until('\0');
}

TEST(Keeper, ReportsHowEachCommandEndsOrWhyItCannotRun) {
  Keeper keeper;
  EXPECT_EQ(outcome(keeper, shell("exit 3")), "exit code 3");
  EXPECT_EQ(outcome(keeper, shell("ulimit -c 0; kill -SEGV $$")), "signal SIGSEGV");
  EXPECT_EQ(outcome(keeper, {{"no-such-program-anywhere"}}), "No such file or directory");
  EXPECT_EQ(outcome(keeper, {{"/dev/null"}}), "Permission denied");
  EXPECT_EQ(outcome(keeper, {}), "Invalid argument");
  EXPECT_EQ(outcome(keeper, {{"echo", std::string{"a\0b", 3}}}), "Invalid argument");
  EXPECT_EQ(outcome(keeper, {{"true"}, {{"A=B", "c"}}}), "Invalid argument");
  EXPECT_EQ(outcome(keeper, {{"true", std::string(max_command_bytes, 'x')}}),
            "Argument list too long");
  EXPECT_EQ(outcome(keeper, {.argv = {"true"}, .input = 9999}), "Bad file descriptor");
  EXPECT_EQ(outcome(keeper, {{"true"}}), "exit code 0");
}

TEST(Keeper, OneKeeperServesManyCommandsAndIsReapedAtTheEnd) {
  auto keeper = std::make_unique<Keeper>();
  const std::string parent = output_of(*keeper, shell("echo $PPID"));
  for (int round = 0; round < 20; ++round)
    ASSERT_EQ(output_of(*keeper, shell("echo $PPID")), parent);
  EXPECT_NE(::getsid(std::stoi(parent)), ::getsid(0));
  keeper.reset();
  EXPECT_FALSE(exists(std::stoi(parent)));
}

TEST(Keeper, PassesArgumentsAndVariablesAsTheyAre) {
  Keeper keeper;
  EXPECT_EQ(output_of(keeper, {{"printf", "[%s]", "", "a b", "$HOME;*"}}), "[][a b][$HOME;*]");
  EXPECT_EQ(output_of(keeper, {{"printenv", "PATH", "NEW"}, {{"PATH", "/x"}, {"NEW", "a=b"}}}),
            "/x\na=b\n");
  EXPECT_EQ(output_of(keeper, shell("echo ${NEW-unset} ${MUSTER_PROCESS_KEEPER-unset}")),
            "unset unset\n");

  Command large = shell("echo $# ${#1}");
  large.argv.insert(large.argv.end(), 9, std::string(100'000, 'x'));
  EXPECT_EQ(output_of(keeper, large), "8 100000\n");
}

TEST(Keeper, ConnectsTheFourDescriptorsAndLeaksNoOther) {
  const Descriptor inheritable{::open("/dev/null", O_RDONLY)};
  Keeper keeper;
  EXPECT_EQ(output_of(keeper, shell("ls /proc/$$/fd; true")), "0\n1\n2\n");

  Pipe input, output, errors, channel;
  ASSERT_EQ(::write(input.writer.get(), "in\n", 3), 3);
  EXPECT_EQ(
      outcome(keeper, {.argv = {"sh", "-c", "read -r x; echo $x; echo err >&2; echo three >&3"},
                       .input = input.reader.get(),
                       .output = output.writer.get(),
                       .errors = errors.writer.get(),
                       .channel = channel.writer.get()}),
      "exit code 0");
  EXPECT_EQ(output.read_line(), "in");
  EXPECT_EQ(errors.read_line(), "err");
  EXPECT_EQ(channel.read_line(), "three");
}

TEST(Keeper, ACommandInheritsNoBlockedOrIgnoredSignal) {
  const auto previous = std::signal(SIGPIPE, SIG_IGN);
  Keeper keeper;
  EXPECT_EQ(output_of(keeper, {{"grep", "SigBlk", "/proc/self/status"}}),
            "SigBlk:\t0000000000000000\n");
  EXPECT_EQ(outcome(keeper, shell("kill -PIPE $$")), "signal SIGPIPE");
  std::signal(SIGPIPE, previous);
}

TEST(Keeper, TheEndCanBePolledAndLateSignalsSpareTheNextCommand) {
  Keeper keeper;
  Pipe input;
  ASSERT_FALSE(keeper.run({.argv = {"cat"}, .input = input.reader.get()}));
  EXPECT_EQ(keeper.run({{"true"}}), std::errc::operation_in_progress);
  pollfd ended{keeper.ended_descriptor(), POLLIN, 0};
  EXPECT_EQ(::poll(&ended, 1, 0), 0);
  input.writer = {};
  EXPECT_EQ(::poll(&ended, 1, 60'000), 1);
  keeper.kill();
  EXPECT_TRUE(keeper.wait().succeeded());
  keeper.kill();
  EXPECT_EQ(outcome(keeper, {{"true"}}), "exit code 0");
}

TEST(Keeper, NoDescendantOutlivesItsCommandHoweverThatEnds) {
  Keeper keeper;
  const std::vector<std::pair<std::function<void(Pipe&)>, std::string>> ways = {
      {[&](Pipe& input) { input.writer = {}; }, "exit code 1"},
      {[&](Pipe&) { keeper.terminate(); }, "signal SIGTERM"},
      {[&](Pipe&) { keeper.kill(); }, "signal SIGKILL"}};
  for (const auto& [end, description] : ways) {
    Pipe input, output;
    ASSERT_FALSE(keeper.run(shell(unruly_family, output.writer.get(), input.reader.get())));
    const auto family = output.read_family();
    EXPECT_EQ(count_existing(family), 4);
    end(input);
    EXPECT_EQ(keeper.wait().describe(), description);
    EXPECT_EQ(count_existing(family), 0);
  }
}

TEST(Keeper, NoDescendantOutlivesTheKeeperObject) {
  Pipe input, output;
  auto keeper = std::make_unique<Keeper>();
  ASSERT_FALSE(keeper->run(shell(unruly_family, output.writer.get(), input.reader.get())));
  const auto family = output.read_family();
  keeper.reset();
  EXPECT_EQ(count_existing(family), 0);
}

TEST(Keeper, NoDescendantOutlivesAnOwnerKilledWithItsWholeGroup) {
  Pipe output;
  const Spawned owner =
      spawn({.program = KEEPER_OWNER,
             .argv = {"owner", "sh", "-c", "echo $PPID;" + unruly_family + "; sleep 600"},
             .descriptors = {-1, output.writer.get(), -1, -1}});
  ASSERT_FALSE(owner.error);
  const pid_t keeper = output.read_pid();
  const auto family = output.read_family();
  EXPECT_EQ(count_existing(family), 4);
  ::kill(keeper, SIGTERM);
  ::kill(-owner.pid, SIGKILL);
  ::waitpid(owner.pid, nullptr, 0);
  EXPECT_TRUE(eventually([&] { return count_existing(family) == 0 && is_dead(keeper); }));
}

TEST(Keeper, OrphansAreReapedWhileTheCommandRuns) {
  Keeper keeper;
  Pipe output;
  ASSERT_FALSE(keeper.run(shell("(sh -c 'echo $$' &); exec sleep 600", output.writer.get())));
  const pid_t orphan = output.read_pid();
  EXPECT_TRUE(eventually([&] { return !exists(orphan); }));
  EXPECT_TRUE(exists(keeper.pid()));
}

TEST(Keeper, RecoversWhenTheKeeperIsKilledIdleOrBusy) {
  Keeper keeper;
  const pid_t idle = std::stoi(output_of(keeper, shell("echo $PPID")));
  ::kill(idle, SIGKILL);
  ASSERT_TRUE(eventually([&] { return is_dead(idle); }));

  Pipe output;
  ASSERT_FALSE(keeper.run(shell("echo $PPID; exec sleep 600", output.writer.get())));
  const pid_t command = keeper.pid();
  ::kill(output.read_pid(), SIGKILL);
  EXPECT_EQ(keeper.wait().cause, ProcessExit::Cause::keeper_lost);
  EXPECT_TRUE(eventually([&] { return is_dead(command); }));
  EXPECT_EQ(outcome(keeper, {{"true"}}), "exit code 0");
  EXPECT_FALSE(exists(idle));
}

class ProcessChild : public testing::Test {
 protected:
  Result<Root> start(ChildSpec child) {
    return Root::start(system_.get(), one_for_one({std::move(child)}, {.intensity = 100}),
                       {.registry = registry_});
  }
  [[nodiscard]] TreeEntry entry() const { return registry_->tree().children.at(0); }

  LiveSystem system_;
  std::shared_ptr<Registry> registry_ = std::make_shared<Registry>();
  Pipe input_;
  Pipe output_;
};

TEST_F(ProcessChild, ASignalOrABadStatusIsACrashAndStatusZeroIsNormal) {
  const auto command =
      shell("echo $$; read -r code; exit $code", output_.writer.get(), input_.reader.get());
  const auto root = start(process("p", command, {.restart = Restart::transient}));
  EXPECT_EQ(entry().kind, Kind::process);
  ::kill(output_.read_pid(), SIGKILL);
  ASSERT_TRUE(eventually([&] { return entry().restarts == 1; }));
  EXPECT_EQ(entry().last_exit, "signal SIGKILL");
  ASSERT_EQ(::write(input_.writer.get(), "3\n", 2), 2);
  ASSERT_TRUE(eventually([&] { return entry().restarts == 2; }));
  EXPECT_EQ(entry().last_exit, "exit code 3");
  ASSERT_EQ(::write(input_.writer.get(), "0\n", 2), 2);
  ASSERT_TRUE(eventually([&] { return entry().state == State::stopped; }));
  EXPECT_EQ(entry().last_exit, "normal");
}

TEST_F(ProcessChild, AFailureBeforeItIsReadyFailsTheStart) {
  EXPECT_EQ(start(process("p", {{"no-such-program-anywhere"}})).failure().message(),
            "p: cannot run no-such-program-anywhere: No such file or directory");
  EXPECT_EQ(start(process("p", shell("exit 4"), {}, ProcessReady::on_write)).failure().message(),
            "p: exit code 4");
  EXPECT_EQ(start(process("p", {{"sleep", "600"}}, {.ready_within = 20ms}, ProcessReady::on_write))
                .failure()
                .message(),
            "p: not ready within 20 ms");
}

TEST_F(ProcessChild, APoliteStopIsSigterm) {
  const auto command = shell("trap 'echo drained; exit 7' TERM; echo >&3; read -r line",
                             output_.writer.get(), input_.reader.get());
  const auto root = start(process("p", command, {.shutdown = forever}, ProcessReady::on_write));
  EXPECT_TRUE(root->supervisor().terminate_child("p"));
  EXPECT_EQ(output_.read_line(), "drained");
  EXPECT_EQ(entry().last_exit, "shutdown");
}

TEST_F(ProcessChild, ItsWholeFamilyIsGoneBeforeARestartAndAfterATimeout) {
  const auto command =
      shell("trap '' TERM;" + unruly_family, output_.writer.get(), input_.reader.get());
  const auto root = start(process("p", command, {.shutdown = 20ms, .abandon_after = forever}));
  const auto first = output_.read_family();
  registry_->kill("p");
  const auto second = output_.read_family();
  EXPECT_EQ(count_existing(first), 0);
  EXPECT_EQ(count_existing(second), 4);
  root->stop();
  EXPECT_EQ(count_existing(second), 0);
}

TEST_F(ProcessChild, ADynamicOneGetsItsArgumentLast) {
  const Command command{.argv = {"echo", "hello"}, .output = output_.writer.get()};
  const auto root =
      Root::start(system_.get(), dynamic(process("p", command, {.restart = Restart::temporary})));
  EXPECT_TRUE(root->supervisor().start_dynamic_child("", "big world"));
  EXPECT_EQ(output_.read_line(), "hello big world");
}

}  // namespace
}  // namespace muster::supervisors::test
