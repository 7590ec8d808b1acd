// The commands that change a queue: pause, resume and configure.

#include <fmt/core.h>

#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/job_words.hpp"
#include "cli/report.hpp"
#include "cli/terminal.hpp"
#include "cli/values.hpp"
#include "runtime/model/queue.hpp"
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

/// The name and the value of NAME=VALUE.
Words read_queue_setting(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == text.npos) refuse_value("a setting", "NAME=VALUE, such as rate=100/1s", text);
  Words pair{text.substr(0, equals), text.substr(equals + 1)};
  runtime::QueueSettings checked;
  if (const auto error = parse_setting(checked, pair[0], pair[1])) throw UsageError{error->message};
  return pair;
}

}  // namespace

int run(const Pause& pause) {
  const char* const with_input = pause.output ? "all" : "in";
  return set_pause(pause.client, pause.queue, pause.input ? with_input : "out");
}

int run(const Resume& resume) { return set_pause(resume.client, resume.queue, "none"); }

int run(const Configure& configure) {
  const Words question{"QCONFIG", configure.queue};
  Words change = question;
  for (const std::string& text : configure.settings) append(change, read_queue_setting(text));
  Client client{configure.client};
  if (change != question) client.call(change);
  const Answer settings = client.read(question);
  print(configure.client.json ? json_record(settings) + '\n' : settings_text(settings));
  return exit_success;
}

}  // namespace muster::cli
