#include "cli/queues/stray_globs.hpp"

#include <fmt/core.h>

#include "cli/jobs/scan.hpp"
#include "client/client.hpp"
#include "runtime/model/glob.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

struct NameKind {
  const char* noun;
  const char* stat;
  const char* scan;
};

constexpr NameKind queue_names{"queue", "QSTAT", "QSCAN"};
constexpr NameKind topic_names{"topic", "TSTAT", "TSCAN"};

/// Nothing, too, for a token that may not list them.
std::optional<std::string> first_match(Client& client, const NameKind& kind,
                                       const std::string& glob) {
  for (std::string cursor = "0";;) {
    const Answer page = client.ask({kind.scan, cursor, "COUNT", std::to_string(scan_page_size)});
    if (page.is_error()) return std::nullopt;
    for (const Answer& name : page.at(1).list()) {
      if (runtime::matches_glob(glob, name.text())) return name.text();
    }
    cursor = page.at(0).text();
    if (cursor == "0") return std::nullopt;
  }
}

void require_one(const ClientOptions& options, const NameKind& kind,
                 const std::optional<std::string>& name) {
  if (options.literal || !name || name->find_first_of("*?[") == std::string::npos) return;
  Client client{options};
  // A refusal is left for the command itself to meet.
  if (!client.ask({kind.stat, *name}).is_null()) return;
  const auto match = first_match(client, kind, *name);
  if (!match && name->find('*') == std::string::npos) return;
  throw UsageError{fmt::format(
      "'{0}' looks like a glob, and this takes the name of one {1}{2}; for a {1} that is to have "
      "that very name, add --literal",
      runtime::printable(*name), kind.noun,
      match ? ", such as '" + runtime::printable(*match) + "'" : "")};
}

/// Finds the names by what the commands call them, so that a new command is covered too.
template <class Subcommand>
void check_names(const Subcommand& command) {
  const auto queue = [&](const auto& of, const std::optional<std::string>& name) {
    require_one(of.client, queue_names, name);
  };
  if constexpr (requires { command.topic; })
    require_one(command.client, topic_names, command.topic);
  if constexpr (requires { command.queue; }) queue(command, command.queue);
  if constexpr (requires { command.job.queue; }) queue(command, command.job.queue);
  if constexpr (requires { command.schedule; }) queue(command, command.schedule.job.queue);
  if constexpr (requires { command.targets; }) queue(command, command.targets.queue);
  if constexpr (requires { command.to.has_value(); }) queue(command, command.to);
}

}  // namespace

void refuse_stray_globs(const Invocation& invocation) {
  // What was subscribed by such a mistake must be easy to undo.
  if (const auto* subscribe = std::get_if<TopicSubscribe>(&invocation);
      subscribe != nullptr && subscribe->ends) {
    return;
  }
  std::visit([](const auto& command) { check_names(command); }, invocation);
  if (const auto* configure = std::get_if<Configure>(&invocation)) {
    constexpr std::string_view dead_letters = "dead-letter-queue=";
    for (const std::string& setting : configure->settings) {
      if (setting.starts_with(dead_letters))
        require_one(configure->client, queue_names, setting.substr(dead_letters.size()));
    }
  }
}

}  // namespace muster::cli
