// The commands that stop and start a queue: pause and resume.

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/output/report.hpp"
#include "cli/output/terminal.hpp"
#include "client/client.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

int set_pause(const ClientOptions& options, const std::string& queue, const std::string& state) {
  Client{options}.call({"PAUSE", queue, state});
  print(options.json ? fmt::format("{{\"queue\":{},\"pause\":\"{}\"}}\n", json_string(queue), state)
                     : fmt::format("{} {}\n", state == "none" ? "resumed" : "paused",
                                   runtime::printable(queue)));
  return exit_success;
}

}  // namespace

int run(const Pause& pause) {
  const char* const with_input = pause.output ? "all" : "in";
  return set_pause(pause.client, pause.queue, pause.input ? with_input : "out");
}

int run(const Resume& resume) { return set_pause(resume.client, resume.queue, "none"); }

}  // namespace muster::cli
