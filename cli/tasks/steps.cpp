// The commands that make a job's script durable.

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/failure.hpp"
#include "cli/input/input.hpp"
#include "cli/input/lines.hpp"
#include "cli/jobs/job_options.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "cli/tasks/task.hpp"
#include "muster/batch.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

using runtime::StepEntry;
using runtime::WaitFor;

/// A map's input is read whole first, since the command that writes it may have steps of its own.
constexpr std::size_t map_input_bytes = 256 << 20;

/// A value goes to a script, and so is left exactly as it is.
int print_value(const ClientOptions& options, const std::string& bytes) {
  print(options.json ? json_value(bytes) + '\n' : bytes);
  return exit_success;
}

int print_nothing(const ClientOptions& options) {
  if (options.json) print("{}\n");
  return exit_success;
}

/// Checks the job, and reads its body from standard input if that is "-".
runtime::NewJob with_body(runtime::NewJob job) {
  check_job(job.queue, job.options);
  job.body = read_operand(job.body);
  return job;
}

/// It has no tab and no line break.
std::string as_field(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  return runtime::printable(text, text.size());
}

std::string child_line(const runtime::ChildOutcome& child) {
  // A shell's `read` would pass over an empty field.
  const std::string id = child.id != runtime::JobId{} ? to_string(child.id) : "-";
  return fmt::format("{}\t{}\t{}\t{}\n", as_field(child.name), id, name(child.status),
                     as_field(child.text));
}

/// Prints the children that `join` visits.
int print_children(const ClientOptions& options,
                   const std::function<void(const Task::VisitChildren&)>& join) {
  std::size_t printed = 0;
  join([&](const std::vector<runtime::ChildOutcome>& page) {
    std::string text;
    for (const runtime::ChildOutcome& child : page) {
      if (options.json) text += printed++ == 0 ? "[\n" : ",\n";
      text += options.json ? json_child(child) : child_line(child);
    }
    print(text);
  });
  if (options.json) print(printed == 0 ? "[]\n" : "\n]\n");
  return exit_success;
}

std::string winner_text(const StepEntry& entry) {
  if (entry.state == StepEntry::State::timeout) return "timeout";
  return fmt::format("{}\t{}\t{}", name(entry.state), as_field(entry.winner),
                     as_field(entry.value.value_or("")));
}

std::string winner_json(const StepEntry& entry) {
  const std::string value = entry.value.value_or("");
  return to_json([&](ReplyVisitor& out) {
    out.record();
    out.field("kind", name(entry.state));
    if (entry.state != StepEntry::State::timeout) out.field("name", entry.winner);
    if (entry.state == StepEntry::State::child) out.field("id", value);
    if (entry.state == StepEntry::State::signal) out.payload("payload", value);
  });
}

/// An item for each line of standard input that is not empty. There is always a first batch.
std::vector<runtime::MapItems> read_map_items(const Map& map) {
  runtime::MapItems pattern{.job = map.job,
                            .parallel = map.parallel,
                            .fail_fast = map.fail_fast,
                            .undoable = map.undoable};
  std::vector<runtime::MapItems> batches{pattern};
  std::size_t batch_bytes = 0;
  std::size_t all_bytes = 0;
  for (Lines lines{"-", runtime::limits::body_bytes, "body"}; const auto line = lines.next();) {
    if (line->empty()) continue;
    if (detail::is_full_batch(batches.back().items.size(), batch_bytes)) {
      batches.push_back(pattern);
      batch_bytes = 0;
    }
    batch_bytes += line->size();
    all_bytes += line->size();
    if (++pattern.first > runtime::limits::map_items || all_bytes > map_input_bytes) {
      throw Failure{fmt::format("a map may have {} lines, of {} bytes in all",
                                runtime::limits::map_items, map_input_bytes)};
    }
    batches.back().items.push_back({std::string{*line}});
  }
  return batches;
}

}  // namespace

int run(const Step& step) {
  const StepOutcome outcome = current_task(step.client)->step(step);
  if (outcome.code == 0) return print_value(step.client, outcome.output);
  if (!step.client.json) print(outcome.output);
  return outcome.code;
}

int run(const Sleep& sleep) {
  current_task(sleep.client)
      ->wait({.name = sleep.name, .kind = WaitFor::Kind::sleep, .within = sleep.duration});
  return print_nothing(sleep.client);
}

int run(const Await& await) {
  const std::string signal = await.signal.value_or(await.name);
  const WaitFor wait{
      .name = await.name, .kind = WaitFor::Kind::await, .signals{signal}, .within = await.within};
  const StepEntry entry = current_task(await.client)->wait(wait);
  if (entry.state == StepEntry::State::signal)
    return print_value(await.client, entry.value.value_or(""));
  if (await.otherwise) return print_value(await.client, *await.otherwise);
  complain("no signal '" + runtime::printable(signal) + "' came in time");
  return exit_timed_out;
}

int run(const First& first) {
  const WaitFor wait{.name = first.name,
                     .kind = WaitFor::Kind::first,
                     .signals = first.signals,
                     .child = first.child,
                     .within = first.within};
  const StepEntry entry = current_task(first.client)->wait(wait);
  print((first.client.json ? winner_json(entry) : winner_text(entry)) + '\n');
  return exit_success;
}

int run(const Checkpoint& checkpoint) {
  const auto task = current_task(checkpoint.client);
  if (!checkpoint.value) {
    return print_value(checkpoint.client,
                       task->read_checkpoint(checkpoint.name).value_or(checkpoint.otherwise));
  }
  task->checkpoint(checkpoint.name,
                   {.value = read_operand(*checkpoint.value), .progress = checkpoint.progress});
  return print_nothing(checkpoint.client);
}

int run(const Progress& progress) {
  current_task(progress.client)->progress(progress.text);
  return print_nothing(progress.client);
}

int run(const Write& write) {
  using runtime::limits::stream_item_bytes;
  const auto task = current_task(write.client);
  if (write.item) {
    task->write(write.stream, {read_operand(*write.item)});
  } else {
    Lines lines{"-", stream_item_bytes, "item"};
    for (auto some = lines.next_batch(); !some.empty(); some = lines.next_batch())
      task->write(write.stream, std::move(some));
  }
  return print_nothing(write.client);
}

int run(const Spawn& spawn) {
  const auto task = current_task(spawn.client);
  runtime::Spawn child{.job = with_body(spawn.job), .fail_fast = spawn.fail_fast};
  if (spawn.undoable) child.undoable = true;
  print_id(spawn.client, task->spawn(spawn.name, std::move(child)));
  return exit_success;
}

int run(const Map& map) {
  const auto task = current_task(map.client);
  check_job(map.job.queue, map.job.options);
  return print_children(
      map.client, [&](const auto& visit) { task->map(map.name, read_map_items(map), visit); });
}

int run(const Join& join) {
  const auto task = current_task(join.client);
  return print_children(join.client,
                        [&](const auto& visit) { task->join(join.name, join.any, visit); });
}

int run(const Undo& undo) {
  const auto task = current_task(undo.client);
  task->undo(undo.name, with_body(undo.job));
  return print_nothing(undo.client);
}

}  // namespace muster::cli
