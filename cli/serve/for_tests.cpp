// `muster serve --test`: a node in memory, for the tests of a program in any language.

#include <poll.h>
#include <sys/stat.h>

#include <csignal>

#include "cli/commands.hpp"
#include "cli/daemon.hpp"
#include "cli/failure.hpp"
#include "cli/output/terminal.hpp"
#include "cli/serve/ports.hpp"
#include "cli/serve/test_clock.hpp"

namespace muster::cli {
namespace {

/// So the node ends with the tests that started it, however they end.
void stop_when_input_closes() {
  struct stat input {};
  if (fstat(STDIN_FILENO, &input) != 0 || !(S_ISFIFO(input.st_mode) || S_ISSOCK(input.st_mode)))
    return;
  std::thread{[] {
    pollfd closed{STDIN_FILENO, POLLRDHUP};
    TEMP_FAILURE_RETRY(poll(&closed, 1, -1));
    kill(getpid(), SIGTERM);
  }}.detach();
}

}  // namespace

int serve_for_tests(const Config& config) {
  StopSignals signals;
  start_log(config.log_level, config.json_log);
  raise_open_file_limit();
  stop_when_input_closes();

  gateway::Listener resp{config.bind, config.port};
  gateway::Listener http{config.bind, config.http_port.value_or(0)};
  const std::string ports = fmt::format(R"({{"server":"{0}:{1}","http":"http://{0}:{2}"}})",
                                        config.bind, resp.port(), http.port());
  const auto stepped = std::make_shared<actors::SteppedClock>();
  actors::Node node{
      {.shards = config.shards, .clock = stepped, .on_failure = [&] { signals.interrupt(); }}};
  const auto clock = std::make_shared<TestClock>(node, stepped);
  serve_ports(node, std::move(resp), std::move(http), {.test_broker = clock});
  print(ports + '\n');

  const bool signalled = signals.wait();
  clock->close();
  node.stop();
  if (!signalled) throw Failure{"the node has stopped by itself; its log says why"};
  return exit_success;
}

}  // namespace muster::cli
