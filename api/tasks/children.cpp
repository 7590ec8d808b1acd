#include "api/tasks/children.hpp"

#include <utility>

#include "api/tasks/errors.hpp"
#include "api/tasks/steps.hpp"
#include "muster/batch.hpp"

namespace muster::detail {
namespace {

using runtime::StepEntry;

/// Throws `Error` if the step breaks a rule.
runtime::Step checked_step(const Journal& journal, std::string name,
                           decltype(runtime::Step::action) action) {
  runtime::Command command =
      runtime::Step{journal.first_attempt().grant().token(), std::move(name), std::move(action)};
  require_valid(command);
  return std::get<runtime::Step>(std::move(command));
}

runtime::Reply ask_step(Journal& journal, runtime::Step step) {
  std::vector<StepRequest> requests;
  requests.emplace_back(std::move(step));
  return std::move(journal.ask(std::move(requests)).front());
}

/// Of a join or a map that has ended. Its entry has the children only if they are few and small.
void visit_joined(Journal& journal, StepEntry entry, bool any, const VisitChild& visit) {
  runtime::Joined page{std::move(entry.children), entry.total};
  for (runtime::Join join{.any = any};;) {
    join.skip += static_cast<std::uint32_t>(page.children.size());
    for (runtime::ChildOutcome& each : page.children) visit(std::move(each));
    if (join.skip >= page.total) return;
    page = std::get<runtime::Joined>(ask_step(journal, {.name = entry.name, .action = join}));
    if (page.children.empty()) return;
  }
}

/// Sends the items that the map does not have yet. It `has` so many, if it exists.
void send_items(Journal& journal, const std::string& name, const runtime::MapItems& pattern,
                std::optional<std::uint32_t> has, const std::function<void(const AddItem&)>& list) {
  runtime::MapItems batch = pattern;
  std::uint32_t count = 0;
  std::size_t bytes = 0;
  const auto send = [&] {
    batch.first = count - static_cast<std::uint32_t>(batch.items.size());
    ask_step(journal, checked_step(journal, name, std::exchange(batch, pattern)));
    has = count;
    bytes = 0;
  };
  list([&](std::string body) {
    if (++count <= has.value_or(0)) return;
    bytes += body.size();
    batch.items.push_back({std::move(body)});
    if (is_full_batch(batch.items.size(), bytes)) send();
  });
  if (!batch.items.empty() || !has) send();
}

}  // namespace

std::string spawn_child(Journal& journal, const std::string& name, runtime::Spawn spawn) {
  runtime::Step step = checked_step(journal, name, std::move(spawn));
  Journal::Claim claim{journal, name, StepEntry::Kind::child};
  const std::optional<StepEntry> entry = journal.find(name, StepEntry::Kind::child);
  std::string id =
      entry ? entry->value.value_or("")
            : to_string(std::get<runtime::Spawned>(ask_step(journal, std::move(step))).id);
  claim.keep();
  return id;
}

void spawn_children(Journal& journal, const std::string& name, const runtime::Spawn& pattern,
                    const std::function<void(const AddChild&)>& list) {
  // A step of its own, recorded last, so that a replay need not list the children again.
  run_step(journal, name, {}, [&] {
    std::vector<StepRequest> batch;
    std::size_t bytes = 0;
    std::uint64_t count = 0;
    list([&](const std::string& label, std::string body) {
      const std::string child = name + '/' + label;
      Journal::Claim{journal, child, StepEntry::Kind::child}.keep();
      ++count;
      if (journal.find(child, StepEntry::Kind::child)) return;
      bytes += body.size();
      runtime::Spawn spawn = pattern;
      spawn.job.body = std::move(body);
      batch.emplace_back(checked_step(journal, child, std::move(spawn)));
      if (!is_full_batch(batch.size(), bytes)) return;
      journal.ask(std::exchange(batch, {}));
      bytes = 0;
    });
    if (!batch.empty()) journal.ask(std::move(batch));
    return std::to_string(count);
  });
}

void join_children(Journal& journal, const std::string& name, bool any, const VisitChild& visit) {
  const runtime::WaitFor join{.name = name, .kind = runtime::WaitFor::Kind::join, .any = any};
  visit_joined(journal, wait_for(journal, join), any, visit);
}

void map_children(Journal& journal, const std::string& name, const runtime::MapItems& pattern,
                  const std::function<void(const AddItem&)>& list, const VisitChild& visit) {
  checked_step(journal, name, pattern);
  Journal::Claim claim{journal, name, StepEntry::Kind::map};
  std::optional<StepEntry> entry = journal.find(name, StepEntry::Kind::map);
  if (!entry || !is_answer(*entry)) {
    send_items(journal, name, pattern, entry ? std::optional{entry->total} : std::nullopt, list);
    entry = journal.wait({.name = name, .kind = runtime::WaitFor::Kind::join}, std::nullopt);
  }
  claim.keep();
  visit_joined(journal, std::move(*entry), false, visit);
}

}  // namespace muster::detail
