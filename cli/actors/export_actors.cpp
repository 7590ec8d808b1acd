#include "cli/actors/export_actors.hpp"

#include <fmt/core.h>

#include "cli/actors/exported_actor.hpp"
#include "cli/failure.hpp"
#include "cli/output/progress.hpp"
#include "cli/output/terminal.hpp"
#include "cli/scan.hpp"
#include "protocol/operations/queues.hpp"

namespace muster::cli {
namespace {

/// It changes whenever a message arrives, starts or ends.
auto activity_of(const runtime::QueueInfo& queue) {
  return std::tuple{queue.jobs_in, queue.jobs_out, queue.counts[runtime::Status::running]};
}

}  // namespace

void ActorExport::note(const runtime::QueueInfo& queue) {
  if (protocol::has_actors(queue)) before_.emplace(queue.name, queue);
}

bool ActorExport::has_whole_mailboxes() const {
  runtime::JobFilter beyond_key = selection_.filter;
  beyond_key.key = {};
  return beyond_key.empty() && std::ranges::includes(selection_.chosen_statuses(),
                                                     protocol::JobSelection{}.chosen_statuses());
}

void ActorExport::write_all() {
  if (before_.empty()) return;
  if (!has_whole_mailboxes()) {
    complain("actors' states and timers are left out, since the filters may leave out messages");
    return before_.clear();
  }
  if (std::ranges::count(selection_.chosen_statuses(), runtime::Status::succeeded) > 0)
    complain("the states already have the effects of succeeded messages, which an import repeats");

  const std::optional<std::string>& key = selection_.filter.key;
  std::uint64_t all = 0;
  for (const auto& [queue, info] : before_) all += *info.actors;
  ProgressBar progress{"exporting actors", key ? 0 : all};
  const auto write = [&](const std::vector<runtime::ActorInfo>& actors) {
    const auto now = std::chrono::floor<runtime::Millis>(std::chrono::system_clock::now());
    std::string lines;
    for (const runtime::ActorInfo& actor : actors) lines += actor_line(actor, now);
    print(lines);
    progress.show(written_ += actors.size());
    return true;
  };
  for (const auto& [queue, info] : before_) {
    print(queue_line(queue, client_.call(protocol::get_queue_settings, {queue}).settings));
    if (!key) {
      scan_actors(client_, {.queue = queue, .count = scan_page_size, .with_payloads = true}, write);
    } else if (auto actor =
                   key->empty() ? std::nullopt : client_.call(protocol::get_actor, {queue, *key})) {
      write({std::move(*actor)});
    }
  }
}

void ActorExport::note(const runtime::JobInfo& job) {
  // An asker starts afresh where it is imported, and would ask again.
  if (!is_finished(job.status) && (job.children > 0 || job.parent) && before_.contains(job.queue))
    torn_.insert(job.queue);
}

void ActorExport::finish() {
  for (const auto& [queue, before] : before_) {
    const auto after = client_.call(protocol::get_queue, {queue});
    if (!after || activity_of(*after) != activity_of(before)) torn_.insert(queue);
  }
  if (torn_.empty()) return;
  for (const std::string& queue : torn_) print(torn_line(queue));
  throw Failure{fmt::format(
      "the actors of queue '{}'{} were at work, so an import could lose a message or apply one "
      "twice.\nLet their asks end, run `muster pause QUEUE --in --out`, and export again once no "
      "message is running.",
      runtime::printable(*torn_.begin()),
      torn_.size() > 1 ? fmt::format(" and of {} more", torn_.size() - 1) : "")};
}

}  // namespace muster::cli
