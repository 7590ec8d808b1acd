#include "cli/actors/import_actors.hpp"

#include <fmt/core.h>

#include "cli/failure.hpp"
#include "cli/jobs/upload.hpp"
#include "cli/output/progress.hpp"
#include "cli/output/terminal.hpp"
#include "protocol/operations/actors.hpp"
#include "protocol/operations/queues.hpp"

namespace muster::cli {
namespace {

runtime::WallTime time_of_import() {
  return std::chrono::floor<runtime::Millis>(std::chrono::system_clock::now());
}

}  // namespace

void ActorImport::note(const std::string& kind, LineMembers& members) {
  ActorLine line = read_actor_line(kind, members, time_of_import());
  if (const auto* actor = std::get_if<runtime::ChangeActor>(&line)) {
    queues_[actor->queue].has_actors = true;
  } else if (auto* exported = std::get_if<ExportedQueue>(&line)) {
    queues_[exported->queue].settings = std::move(exported->settings);
  } else if (!request_.force) {
    throw UsageError{fmt::format(
        "the actors of queue '{}' were at work during the export, so a message could be lost or "
        "applied twice; --force imports them all the same",
        runtime::printable(std::get<TornQueue>(line).queue))};
  }
  if (request_.to && queues_.size() > 1)
    throw UsageError{"--to would mix the actors of several queues"};
}

void ActorImport::prepare() {
  for (auto& [name, queue] : queues_) {
    const std::string& target = target_of(name);
    configure(target, queue);
    if (!queue.has_actors) continue;
    const runtime::Pause before = client_.call(protocol::pause_queue, {target}).pause;
    client_.call(protocol::pause_queue, {target, runtime::Pause{.in = before.in, .out = true}});
    queue.pause_before = before;
  }
}

/// What the queue has been given here stays as it is.
void ActorImport::configure(const std::string& queue, const Queue& exported) {
  const auto present = client_.call(protocol::get_queue_settings, {queue}).settings;
  auto changes = exported.settings;
  for (const auto& own : settings_beyond(present, {.actors = *present.actors}))
    std::erase_if(changes.given, [&own](const auto& given) { return given.first == own.first; });
  if (exported.has_actors && !changes.parsed.actors) changes.given.emplace_back("actors", "yes");
  if (changes.given.empty()) return;
  if (auto done = client_.try_call(protocol::configure_queue, {queue, changes}); !done) {
    throw Failure{fmt::format("the settings of queue '{}': {}", runtime::printable(queue),
                              client::describe(done.error()))};
  }
}

void ActorImport::send_all(JobFile& file) {
  ProgressBar progress{"adding actors", file.jobs()};
  while (send_batch(file)) progress.show(imported_ + present_.size());
}

bool ActorImport::send_batch(JobFile& file) {
  std::vector<std::size_t> lines;
  for (std::size_t bytes = 0; lines.size() < upload_batch && bytes < upload_batch_bytes;) {
    const auto line = file.next();
    if (!line) break;
    LineMembers members{line->body};
    ActorLine read = read_actor_line(members.required_text("kind"), members, time_of_import());
    auto* actor = std::get_if<runtime::ChangeActor>(&read);
    if (actor == nullptr) continue;
    if (request_.to) actor->queue = *request_.to;
    client_.send(protocol::set_actor, std::move(*actor));
    lines.push_back(line->number);
    bytes += line->body.size();
  }
  for (const std::size_t line : lines) {
    auto existed = client_.receive(protocol::set_actor);
    if (!existed)
      throw Failure{fmt::format("line {}: {}", line, client::describe(existed.error()))};
    if (existed->jobs == 0) {
      ++imported_;
    } else {
      present_.add(imported_ + present_.size(), line);
    }
  }
  return !lines.empty();
}

void ActorImport::resume() {
  for (auto& [name, queue] : queues_) {
    if (!queue.pause_before) continue;
    if (queue.pause_before->out) {
      complain(fmt::format("queue '{}' was paused before, and stays so until `muster resume`",
                           runtime::printable(target_of(name))));
    } else {
      client_.call(protocol::pause_queue, {target_of(name), queue.pause_before});
    }
    queue.pause_before.reset();
  }
}

std::string ActorImport::pauses() const {
  std::string text;
  for (const auto& [name, queue] : queues_) {
    if (!queue.pause_before) continue;
    text += fmt::format("\nQueue '{}' stays paused: resume it once the import is complete.",
                        runtime::printable(target_of(name)));
  }
  return text;
}

}  // namespace muster::cli
