// The commands that delete a queue or a topic, once the user has seen what would go.

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <iostream>

#include "cli/jobs/bulk.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "cli/queues/existing.hpp"

namespace muster::cli {
namespace {

using runtime::counted;

/// Throws unless the user agrees. `what` must be safe for a terminal.
void confirm_deletion(const std::string& what) {
  if (isatty(STDIN_FILENO) != 1 || isatty(STDERR_FILENO) != 1)
    throw UsageError{"this would delete " + what +
                     "\nWithout a terminal to ask on, it needs --yes."};
  std::fputs(("This deletes " + what + ".\nIt cannot be undone. Delete it? [y/N] ").c_str(),
             stderr);
  std::string answer;
  std::getline(std::cin, answer);
  if (!runtime::equal_ignoring_case(answer, "y") && !runtime::equal_ignoring_case(answer, "yes"))
    throw Failure{"nothing was deleted"};
}

std::string contents_of(const runtime::QueueInfo& queue) {
  std::uint64_t jobs = 0;
  std::vector<std::string> by_status;
  for (const runtime::Status status : protocol::all_statuses) {
    jobs += queue.counts[status];
    if (queue.counts[status] > 0)
      by_status.push_back(fmt::format("{} {}", queue.counts[status], name(status)));
  }
  std::string text = counted(jobs, "job", "jobs");
  if (jobs > 0) text += fmt::format(" ({})", fmt::join(by_status, ", "));
  if (protocol::has_actors(queue)) text += ", " + counted(*queue.actors, "actor", "actors");
  return fmt::format("queue '{}' with {} and its settings",
                     runtime::printable(queue.name, runtime::limits::name_bytes), text);
}

std::string contents_of(const runtime::TopicInfo& topic) {
  return fmt::format("topic '{}' with {}, {}, {} and its settings",
                     runtime::printable(topic.name, runtime::limits::name_bytes),
                     counted(protocol::records_in(topic), "record", "records"),
                     counted(topic.groups.size(), "group", "groups"),
                     counted(topic.subscriptions.size(), "subscription", "subscriptions"));
}

}  // namespace

int run(const QueueDelete& removal) {
  auto client = connect(removal.client);
  if (!removal.confirmed) confirm_deletion(contents_of(existing_queue(client, removal.queue)));
  protocol::JobsOfQueue all{removal.queue};
  all.selection.statuses.emplace(protocol::all_statuses.begin(), protocol::all_statuses.end());
  const auto drop = [&](const client::Wait& wait) {
    try {
      return client.call(protocol::delete_queue, {removal.queue}, wait).jobs;
    } catch (const client::Disconnected& failure) {
      throw Failure{std::string{failure.what()} +
                    "; if the deletion has begun, it goes on by itself"};
    }
  };
  if (await_bulk(removal.client, "deleted", all, drop) == 0)
    throw there_is_no("queue", removal.queue);
  print_done(removal.client, "deleted", removal.queue);
  return exit_success;
}

int run(const TopicDelete& removal) {
  auto client = connect(removal.client);
  if (!removal.confirmed)
    confirm_deletion(contents_of(existing_topic(client, removal.topic).topic));
  if (client.call(protocol::delete_topic, {removal.topic}).jobs == 0)
    throw there_is_no("topic", removal.topic);
  print_done(removal.client, "deleted", removal.topic);
  return exit_success;
}

}  // namespace muster::cli
