// `muster apply`. It reads the file, plans the changes, and then makes them.

#include <fmt/format.h>

#include "cli/apply/plan.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "cli/queues/stray_globs.hpp"
#include "protocol/operations/cron.hpp"

namespace muster::cli {
namespace {

void refuse_globs_in(const Declarations& file, const ClientOptions& options) {
  const auto require = [&](const std::string& place, auto one,
                           const std::optional<std::string>& name) {
    try {
      one(options, name);
    } catch (const UsageError& fault) {
      throw UsageError{place + ": " + fault.what()};
    }
  };
  for (const DeclaredQueue& queue : file.queues) {
    require(queue.place, require_queue, queue.name);
    require(queue.place, require_queue, queue.settings.dead_letter_queue);
  }
  for (const DeclaredTopic& topic : file.topics) {
    require(topic.place, require_topic, topic.name);
    for (const runtime::Subscribe& each : topic.subscriptions)
      require(topic.place, require_queue, each.queue);
  }
  for (const DeclaredSchedule& each : file.schedules)
    require(each.place, require_queue, each.schedule.job.queue);
}

/// Adds those that it has made to `made`. It throws once it has tried all, if any was refused.
template <class Request>
void make_changes(Pipelines& pipelines, const protocol::Spec<Request, runtime::Done>& spec,
                  const std::vector<Planned<Request>>& changes, std::vector<const Change*>& made) {
  std::vector<std::string> refusals;
  pipelines.call_each(
      spec, changes, [](const Planned<Request>& change) { return change.request; },
      [&](const Change& change, runtime::Result<runtime::Done> result) {
        if (result) return made.push_back(&change);
        refusals.push_back(change.place + ": " + client::describe(result.error()));
      });
  if (!refusals.empty()) throw Failure{list_faults(refusals)};
}

std::string change_line(const Change& change) {
  const auto shown = [](const std::string& value) {
    return value.empty() ? "none" : runtime::printable(value);
  };
  std::string line = fmt::format("{} '{}'", change.kind, runtime::printable(change.name));
  if (!change.of.empty()) line += fmt::format(" of '{}'", runtime::printable(change.of));
  const char* separator = ": ";
  for (const auto& [setting, from, to] : change.differences) {
    line += std::exchange(separator, ", ") + setting + ' ' +
            (from.empty() ? "" : shown(from) + " -> ") + shown(to);
  }
  return line + '\n';
}

std::string changes_text(const std::vector<const Change*>& changes, bool dry_run) {
  if (changes.empty()) return "nothing to change\n";
  std::string text;
  for (const Change* change : changes) text += change_line(*change);
  return fmt::format("{}{} {}\n", text, dry_run ? "would make" : "made",
                     runtime::counted(changes.size(), "change", "changes"));
}

std::string changes_json(const std::vector<const Change*>& changes, bool dry_run) {
  const auto or_null = [](const std::string& text) {
    return text.empty() ? "null" : json_string(text);
  };
  std::vector<std::string> items;
  for (const Change* change : changes) {
    for (const auto& [setting, from, to] : change->differences) {
      items.push_back(
          fmt::format(R"({{"kind":"{}","name":{},"of":{},"setting":{},"from":{},"to":{}}})",
                      change->kind, json_string(change->name), or_null(change->of),
                      json_string(setting), or_null(from), or_null(to)));
    }
  }
  return fmt::format("{{\"dry-run\":{},\"changes\":[{}]}}\n", dry_run, fmt::join(items, ","));
}

}  // namespace

int run(const Apply& request) {
  const Declarations file = read_declarations(request.file);
  refuse_globs_in(file, request.client);
  Pipelines pipelines{request.client};
  const ApplyPlan plan = plan_changes(pipelines, file);
  if (!plan.remarks.empty()) complain(list_faults(plan.remarks));

  const bool dry_run = request.dry_run || request.check;
  std::vector<const Change*> made;
  const auto make = [&](const auto& spec, const auto& changes) {
    if (!dry_run) return make_changes(pipelines, spec, changes, made);
    for (const Change& change : changes) made.push_back(&change);
  };
  const auto report = request.client.json ? changes_json : changes_text;
  try {
    make(protocol::limit_tenant, plan.tenants);
    make(protocol::configure_queue, plan.queues);
    make(protocol::configure_topic, plan.topics);
    make(protocol::subscribe_queue, plan.subscriptions);
    make(protocol::set_schedule, plan.schedules);
  } catch (const Failure& failure) {
    if (!made.empty()) print(report(made, dry_run));
    throw Failure{std::string{failure.what()} +
                  "\nIt has stopped part of the way. Running it again is safe, and does the rest."};
  }
  print(report(made, dry_run));
  return request.check && !made.empty() ? exit_differs : exit_success;
}

}  // namespace muster::cli
