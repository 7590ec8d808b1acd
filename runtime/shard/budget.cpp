#include "runtime/shard/budget.hpp"

#include "runtime/model/overloaded.hpp"

namespace muster::runtime {
namespace {

std::size_t bulk_of_ending(const std::optional<Ending>& ending) {
  return ending ? ending->text.size() : 0;
}

}  // namespace

std::size_t bulk_of(const Job& job) {
  std::size_t bytes = job.error.size() + job.progress.size();
  if (job.options.message) bytes += job.options.message->weight();
  for (const PastEvent& past : job.extras->past)
    bytes += past.event.name.size() + past.event.worker.size() + past.event.detail.size();
  return bytes;
}

std::size_t bulk_of(const StepRecord& step) {
  const Overloaded measure{
      [](const ValueStep& set) {
        return set.value ? set.value->size() : set.failure->error.size();
      },
      [](const FirstStep& race) { return race.value.size(); },
      [](const MapStep& /*map*/) { return std::size_t{0}; },
      [](const AwaitStep& await) { return await.payload ? await.payload->size() : 0; },
      [](const ChildStep& child) { return bulk_of_ending(child.ending); },
      [](const UndoStep& undo) { return undo.job.body.size() + bulk_of_ending(undo.ending); },
      [](const SleepStep& /*sleep*/) { return std::size_t{0}; },
      [](const JoinStep& /*join*/) { return std::size_t{0}; }};
  return std::visit(measure, step.what);
}

std::size_t bulk_of(const MapItem& item) { return item.body.size() + bulk_of_ending(item.ending); }

std::size_t bulk_of(const Queue& queue) {
  std::size_t bytes = 0;
  for (const Labels* labels : {&queue.declared->notes, &queue.declared->tags}) {
    for (const Label& label : *labels) bytes += label.name.size() + label.value.size();
  }
  for (const NeedsKind& kind : queue.kinds) {
    for (const Resource& need : kind.needs) bytes += need.name.size();
  }
  for (const Host& host : *queue.hosts) bytes += host.worker.size();
  return bytes;
}

std::size_t bulk_of(const Actor& actor) {
  std::size_t bytes = 0;
  for (const NamedTimer& timer : actor.timers) bytes += timer.name.size();
  return bytes;
}

}  // namespace muster::runtime
