#include "cli/actors/exported_actor.hpp"

#include <fmt/format.h>

#include <array>

#include "cli/arguments/values.hpp"
#include "cli/failure.hpp"
#include "cli/output/json.hpp"
#include "runtime/model/command.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/model/weight.hpp"

namespace muster::cli {
namespace {

/// They depend on the cluster: on its size, and on its other queues and its topics.
constexpr std::array<std::string_view, 3> local_settings{"shards", "dead-letter-queue",
                                                         "events-topic"};

ExportedQueue read_queue(std::string queue, LineMembers& members) {
  ExportedQueue read{std::move(queue)};
  for (const auto& [name, fallback] : describe(runtime::QueueSettings{})) {
    const auto value = members.flag(std::string{name});
    if (!value) continue;
    if (const auto error = parse_setting(read.settings.parsed, name, *value))
      throw UsageError{error->message};
    read.settings.given.emplace_back(name, *value);
  }
  return read;
}

runtime::ActorChange::Timer read_timer(const protocol::Datum& item, runtime::WallTime now) {
  if (item.type != JsonType::object) refuse_value("a timer", "an object", item.raw);
  LineMembers members{item.raw};
  runtime::ActorChange::Timer timer{
      members.required_text("name"),
      std::max(ceil<runtime::Millis>(read_time("\"due\"", members.required_text("due")) - now),
               runtime::Millis{0}),
      members.required_text("body")};
  members.refuse_others();
  return timer;
}

runtime::ChangeActor read_actor(std::string queue, LineMembers& members,
                                runtime::WallTime now) try {
  runtime::ChangeActor actor{
      std::move(queue), members.required_text("key"), {.state = members.text("state")}};
  actor.only_if_new = true;
  if (const auto timers = members.take("timers"); timers && timers->type != JsonType::null) {
    if (timers->type != JsonType::array) refuse_value("\"timers\"", "a list", timers->value);
    for (const protocol::Datum& item : protocol::items_of({timers->type, timers->value}))
      actor.change.timers.push_back(read_timer(item, now));
  }
  members.refuse_others();  // A misspelt key is the likelier cause of the next.
  if (!actor.change.state && actor.change.timers.empty())
    throw UsageError{"an actor needs a \"state\" or \"timers\""};
  if (const auto error = check(runtime::Command{actor})) throw UsageError{error->message};
  return actor;
} catch (const protocol::BadRequest& bad) {
  throw UsageError{bad.message};
}

}  // namespace

std::vector<std::pair<std::string_view, std::string>> settings_beyond(
    const runtime::QueueSettings& settings, const runtime::QueueSettings& defaults) {
  auto differing = describe(settings);
  std::erase_if(differing, [usual = describe(defaults)](const auto& setting) {
    return std::ranges::count(usual, setting) > 0;
  });
  return differing;
}

std::string queue_line(const std::string& queue, const runtime::QueueSettings& settings) {
  std::string line =
      fmt::format(R"({{"kind":"queue","queue":{},"actors":"yes")", exact_json(queue));
  for (const auto& [name, value] : settings_beyond(settings, {.actors = true})) {
    if (name != "actors" && std::ranges::count(local_settings, name) == 0)
      line += fmt::format(R"(,"{}":{})", name, json_string(value));
  }
  return line + "}\n";
}

std::string actor_line(const runtime::ActorInfo& actor, runtime::WallTime now) {
  // Text may take six bytes for one, and a line has a limit.
  const auto payload = weight(actor) <= runtime::limits::body_bytes ? exact_json : base64_json;
  std::vector<std::string> timers;
  for (const runtime::ActorInfo::Timer& timer : actor.timers) {
    if (timer.fired) continue;
    timers.push_back(fmt::format(R"({{"name":{},"due":"{}","body":{}}})", exact_json(timer.name),
                                 runtime::format_time(now + timer.due_in), payload(timer.body)));
  }
  if (!actor.state && timers.empty()) return {};
  std::string line = fmt::format(R"({{"kind":"actor","queue":{},"key":{})", exact_json(actor.queue),
                                 exact_json(actor.key));
  if (actor.state) line += ",\"state\":" + payload(*actor.state);
  if (!timers.empty()) line += fmt::format(",\"timers\":[{}]", fmt::join(timers, ","));
  return line + "}\n";
}

std::string torn_line(const std::string& queue) {
  return R"({"kind":"torn","queue":)" + exact_json(queue) + "}\n";
}

ActorLine read_actor_line(const std::string& kind, LineMembers& members, runtime::WallTime now) {
  if (kind != "actor" && kind != "queue" && kind != "torn")
    refuse_value("\"kind\"", "actor, queue or torn", kind);
  std::string queue = members.required_text("queue");
  if (kind == "actor") return read_actor(std::move(queue), members, now);
  ActorLine line = kind == "queue" ? ActorLine{read_queue(std::move(queue), members)}
                                   : TornQueue{std::move(queue)};
  members.refuse_others();
  return line;
}

}  // namespace muster::cli
