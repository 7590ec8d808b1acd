// The commands that read and change settings: configure, and topic config.

#include "cli/arguments/values.hpp"
#include "cli/commands.hpp"
#include "cli/jobs/job_words.hpp"
#include "cli/output/report.hpp"
#include "cli/output/terminal.hpp"
#include "client/client.hpp"
#include "runtime/model/queue.hpp"
#include "runtime/model/topic.hpp"

namespace muster::cli {
namespace {

/// Makes the changes, each NAME=VALUE, and prints the answer to `question`.
template <class Settings>
int change_settings(const ClientOptions& options, const Words& question,
                    const std::vector<std::string>& changes, const std::string& example) {
  Words change = question;
  for (const std::string& text : changes) {
    const std::size_t equals = text.find('=');
    if (equals == text.npos) refuse_value("a setting", "NAME=VALUE, such as " + example, text);
    const Words pair{text.substr(0, equals), text.substr(equals + 1)};
    Settings checked;
    if (const auto error = parse_setting(checked, pair[0], pair[1]))
      throw UsageError{error->message};
    append(change, pair);
  }
  Client client{options};
  if (!changes.empty()) client.call(change);
  const Answer settings = client.read(question);
  print(options.json ? json_record(settings) + '\n' : settings_text(settings));
  return exit_success;
}

}  // namespace

int run(const Configure& configure) {
  return change_settings<runtime::QueueSettings>(configure.client, {"QCONFIG", configure.queue},
                                                 configure.settings, "rate=100/1s");
}

int run(const TopicConfig& config) {
  return change_settings<runtime::TopicSettings>(config.client, {"TCONFIG", config.topic},
                                                 config.settings, "retention=30d");
}

}  // namespace muster::cli
