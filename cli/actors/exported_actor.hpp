#pragma once

// The lines of an export that are about actors. Unlike a job's, each has a "kind".

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "cli/jobs/export_format.hpp"
#include "protocol/parameter_types.hpp"
#include "runtime/model/actor.hpp"
#include "runtime/model/queue.hpp"

namespace muster::cli {

/// An actors' queue, with the settings in which it differs from a new one.
struct ExportedQueue {
  std::string queue;
  protocol::SettingChanges<runtime::QueueSettings> settings;
};

/// Says that a queue's states and messages are not of one moment.
struct TornQueue {
  std::string queue;
};

using ActorLine = std::variant<ExportedQueue, runtime::ChangeActor, TornQueue>;

std::string queue_line(const std::string& queue, const runtime::QueueSettings& settings);
/// Empty if it has only timers that have fired, since their messages are exported as jobs.
std::string actor_line(const runtime::ActorInfo& actor, runtime::WallTime now);
std::string torn_line(const std::string& queue);

/// Throws a `UsageError` that says what is wrong with the line.
ActorLine read_actor_line(const std::string& kind, LineMembers& members, runtime::WallTime now);

/// The settings that are not as in `defaults`.
std::vector<std::pair<std::string_view, std::string>> settings_beyond(
    const runtime::QueueSettings& settings, const runtime::QueueSettings& defaults);

}  // namespace muster::cli
