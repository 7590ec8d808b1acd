// The commands of `muster actor` that send no message.

#include <fmt/core.h>

#include "cli/connect.hpp"
#include "cli/input/input.hpp"
#include "cli/jobs/show.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "cli/scan.hpp"
#include "runtime/model/limits.hpp"

namespace muster::cli {
namespace {

using runtime::ActorInfo;
using runtime::printable;

constexpr std::size_t shown_messages = 10;

std::string whole_name(std::string_view name) {
  return printable(name, runtime::limits::name_bytes);
}

std::string actor_title(const auto& actor) {
  return fmt::format("actor '{}' of queue '{}'", printable(actor.key), printable(actor.queue));
}

std::string actor_text(const ActorInfo& actor) {
  Table table;
  table.add({"queue", whole_name(actor.queue)});
  table.add({"key", whole_name(actor.key)});
  table.add({"state", actor.state ? payload_text(*actor.state) : "(none)"});
  table.add({"mailbox", runtime::counted(actor.mailbox, "message", "messages")});
  table.add({"active", actor.active ? "on " + whole_name(actor.worker) : "no"});
  if (!actor.active && !actor.worker.empty()) table.add({"last worker", whole_name(actor.worker)});
  if (actor.handled) table.add({"handled", rough_time(*actor.handled)});
  return table.render();
}

std::string timers_text(const std::vector<ActorInfo::Timer>& timers) {
  Table table;
  table.add({"TIMER", "DUE IN", "BODY"});
  for (const ActorInfo::Timer& timer : timers) {
    table.add({printable(timer.name, Table::cell_bytes),
               timer.fired ? "fired" : rough_duration(ceil<std::chrono::seconds>(timer.due_in)),
               printable(timer.body, Table::cell_bytes)});
  }
  return table.render();
}

std::string actors_text(const std::vector<ActorInfo>& actors) {
  Table table;
  table.add({"KEY", "BYTES", "MAILBOX", "TIMERS", "HANDLED", "ACTIVE ON"});
  for (const ActorInfo& actor : actors) {
    table.add({whole_name(actor.key), std::to_string(actor.state_bytes),
               std::to_string(actor.mailbox), std::to_string(actor.timer_count),
               actor.handled ? rough_time(*actor.handled) : "-",
               actor.active ? whole_name(actor.worker) : "-"});
  }
  return table.render();
}

std::vector<protocol::JobReport> first_messages(client::Client& client, const ActorInfo& actor) {
  if (actor.mailbox == 0) return {};
  auto messages = find_jobs(client, actor.queue, {.filter = {.key = actor.key}}, shown_messages);
  messages.resize(std::min(messages.size(), shown_messages));
  return messages;
}

void print_state(client::Client& client, const ActorShow& show) {
  const auto state = client.call(protocol::get_state, {show.queue, show.key});
  if (!state) throw Failure{actor_title(show) + " has no state"};
  show.client.json ? print(json_value(state->bytes) + '\n') : print_payload(state->bytes);
}

}  // namespace

int run(const ActorShow& show) {
  auto client = connect(show.client);
  if (show.only_state) {
    print_state(client, show);
    return exit_success;
  }
  auto actor = client.call(protocol::get_actor, {show.queue, show.key});
  if (!actor) throw Failure{"there is no " + actor_title(show)};
  if (show.client.json) {
    print(to_json([&](ReplyVisitor& out) { protocol::reply_actor(out, *actor, true); }) + '\n');
    return exit_success;
  }
  const auto messages = first_messages(client, *actor);
  print(actor_text(*actor) + (actor->timers.empty() ? "" : '\n' + timers_text(actor->timers)) +
        (messages.empty() ? "" : '\n' + jobs_text(messages)));
  return exit_success;
}

int run(const ActorList& list) {
  auto client = connect(list.client);
  std::vector<ActorInfo> found;
  const auto count = static_cast<std::uint32_t>(std::min(list.limit + 1UL, scan_page_size));
  scan_actors(client, {list.queue, list.prefix, list.after, count}, [&](auto& page) {
    std::ranges::move(page, std::back_inserter(found));
    return found.size() <= list.limit;
  });
  const bool has_more = found.size() > list.limit;
  if (has_more) found.resize(list.limit);
  const auto declare = [](ReplyVisitor& out, ActorInfo& actor) {
    protocol::reply_actor(out, actor, false);
  };
  print(list.client.json ? json_list(found, declare) + '\n' : actors_text(found));
  if (has_more) complain(fmt::format("these are the first {}; --limit shows more", list.limit));
  return exit_success;
}

int run(const ActorSet& set) {
  std::string state = read_operand(set.state);
  // In `show --state | edit | set -`, a failed edit gives nothing.
  if (state.empty() && set.state == "-")
    throw Failure{"standard input is empty; for an empty state, give ''"};
  connect(set.client).call(protocol::set_actor, {set.queue, set.key, {.state = std::move(state)}});
  print_done(set.client, "set", set.key);
  return exit_success;
}

int run(const ActorDelete& removal) {
  if (connect(removal.client).call(protocol::delete_actor, {removal.queue, removal.key}).jobs == 0)
    throw Failure{actor_title(removal) + " has no state and no timer"};
  print_done(removal.client, "deleted", removal.key);
  return exit_success;
}

}  // namespace muster::cli
