#include "cli/queues/stray_globs.hpp"

#include <fmt/core.h>

#include "cli/connect.hpp"
#include "cli/scan.hpp"
#include "protocol/operations/queues.hpp"
#include "protocol/operations/topics.hpp"
#include "runtime/model/glob.hpp"

namespace muster::cli {
namespace {

/// The first name that matches. Nothing, too, for a token that may not list them.
std::optional<std::string> first_match(client::Client& client, const auto& list, auto names,
                                       const std::string& glob) try {
  std::optional<std::string> match;
  scan_pages(client, list, {}, [&](const auto& page) {
    for (const std::string& name : page.*names) {
      if (!match && runtime::matches_glob(glob, name)) match = name;
    }
    return !match;
  });
  return match;
} catch (const client::Disconnected&) {
  throw;
} catch (const Failure&) {
  return std::nullopt;
}

void require_one(const ClientOptions& options, const std::optional<std::string>& name,
                 const char* noun, const auto& get, const auto& list, auto names) {
  if (options.literal || !name || name->find_first_of("*?[") == std::string::npos) return;
  auto client = connect(options);
  // A refusal is left for the command itself to meet.
  if (auto found = client.try_call(get, {*name}); !found || found->has_value()) return;
  const auto match = first_match(client, list, names, *name);
  if (!match && name->find('*') == std::string::npos) return;
  throw UsageError{fmt::format(
      "'{0}' looks like a glob, and this takes the name of one {1}{2}; for a {1} that is to have "
      "that very name, add --literal",
      runtime::printable(*name), noun,
      match ? ", such as '" + runtime::printable(*match) + "'" : "")};
}

/// It goes by the names of a command's members, so a new command is covered without an edit here.
template <class Subcommand>
void check_names(const Subcommand& command) {
  if constexpr (requires { command.topic; }) require_topic(command.client, command.topic);
  if constexpr (requires { command.queue; }) require_queue(command.client, command.queue);
  if constexpr (requires { command.job.queue; }) require_queue(command.client, command.job.queue);
  if constexpr (requires { command.schedule; })
    require_queue(command.client, command.schedule.job.queue);
  if constexpr (requires { command.targets; }) require_queue(command.client, command.targets.queue);
  if constexpr (requires { command.to.has_value(); }) require_queue(command.client, command.to);
}

}  // namespace

void require_queue(const ClientOptions& options, const std::optional<std::string>& name) {
  require_one(options, name, "queue", protocol::get_queue, protocol::list_queues,
              &protocol::QueueListing::names);
}

void require_topic(const ClientOptions& options, const std::optional<std::string>& name) {
  require_one(options, name, "topic", protocol::get_topic, protocol::list_topics,
              &runtime::TopicPage::topics);
}

void refuse_stray_globs(const Invocation& invocation) {
  // A queue that was subscribed under a stray glob must be easy to unsubscribe.
  if (const auto* subscribe = std::get_if<TopicSubscribe>(&invocation);
      subscribe != nullptr && subscribe->ends) {
    return;
  }
  std::visit([](const auto& command) { check_names(command); }, invocation);
  if (const auto* configure = std::get_if<Configure>(&invocation)) {
    constexpr std::string_view dead_letters = "dead-letter-queue=";
    for (const std::string& setting : configure->settings) {
      if (setting.starts_with(dead_letters))
        require_queue(configure->client, setting.substr(dead_letters.size()));
    }
  }
}

}  // namespace muster::cli
