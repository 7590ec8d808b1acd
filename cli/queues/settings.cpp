// The commands that read and change settings: configure, and topic config.

#include "cli/arguments/values.hpp"
#include "cli/connect.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "protocol/operations/queues.hpp"
#include "protocol/operations/topics.hpp"

namespace muster::cli {
namespace {

/// Each text is NAME=VALUE.
template <class Settings>
protocol::SettingChanges<Settings> read_changes(const std::vector<std::string>& texts,
                                                const std::string& example) {
  protocol::SettingChanges<Settings> changes;
  for (const std::string& text : texts) {
    const std::size_t equals = text.find('=');
    if (equals == text.npos) refuse_value("a setting", "NAME=VALUE, such as " + example, text);
    const auto& [name, value] =
        changes.given.emplace_back(text.substr(0, equals), text.substr(equals + 1));
    if (const auto error = parse_setting(changes.parsed, name, value))
      throw UsageError{error->message};
  }
  return changes;
}

std::string settings_text(const std::vector<std::pair<std::string_view, std::string>>& settings) {
  Table table;
  for (const auto& [name, value] : settings)
    table.add({std::string{name}, runtime::printable(value, runtime::limits::name_bytes)});
  return table.render();
}

}  // namespace

int run(const Configure& configure) {
  const auto changes = read_changes<runtime::QueueSettings>(configure.settings, "rate=100/1s");
  auto client = connect(configure.client);
  if (!changes.given.empty()) client.call(protocol::configure_queue, {configure.queue, changes});
  auto queue = client.call(protocol::get_queue_settings, {configure.queue});
  print(configure.client.json ? json_reply(protocol::get_queue_settings, queue) + '\n'
                              : settings_text(describe(queue.settings)));
  return exit_success;
}

int run(const TopicConfig& config) {
  const auto changes = read_changes<runtime::TopicSettings>(config.settings, "retention=30d");
  auto client = connect(config.client);
  if (!changes.given.empty()) client.call(protocol::configure_topic, {config.topic, changes});
  auto topic = client.call(protocol::get_topic_settings, {config.topic});
  print(config.client.json ? json_reply(protocol::get_topic_settings, topic) + '\n'
                           : settings_text(describe_topic(topic.settings)));
  return exit_success;
}

}  // namespace muster::cli
