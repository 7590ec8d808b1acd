#include "runtime/shard/sqs/declared.hpp"

#include <algorithm>

#include "runtime/model/overloaded.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/jobs/queues.hpp"
#include "runtime/shard/sqs/messages.hpp"
#include "runtime/shard/sqs/moves.hpp"

namespace muster::runtime {
namespace {

/// Works on copies, so that a refusal changes nothing.
std::optional<Error> amend(const std::string& name, QueueSettings& settings, Declaration& declared,
                           const QueueChange& change) {
  QueueTerms& terms = declared.terms;
  terms = {change.delay.value_or(terms.delay),
           change.wait.value_or(terms.wait),
           change.life.value_or(terms.life),
           change.max_bytes.value_or(terms.max_bytes),
           change.dedup_by_content.value_or(terms.dedup_by_content),
           change.dedup_by_group.value_or(terms.dedup_by_group)};
  merge(settings, change.settings);
  if (settings.width() > 1) return wide_and_declared_error();
  if (auto error = check(Configure{name, settings})) return error;
  if (auto error = relabel(declared.notes, change.notes)) return error;
  return relabel(declared.tags, change.tags);
}

bool differs(const Queue& queue, const QueueSettings& settings, const Declaration& declared) {
  return settings != queue.settings || declared.terms != queue.declared->terms ||
         declared.notes != queue.declared->notes;
}

void store_declaration(Turn& turn, Queue& queue, const QueueSettings& settings,
                       Declaration declared) {
  if (!queue.declared || differs(queue, settings, declared)) declared.modified = turn.now.wall;
  declared.version = turn.next_number();
  queue.declared = std::move(declared);
  adopt(turn, queue, settings, queue.pause);
}

/// A message goes out until it expires, unless there is a queue to give it up to.
QueueSettings first_settings(const Queue* queue) {
  const QueueSettings own = queue != nullptr ? queue->settings : QueueSettings{};
  QueueSettings settings{
      .lease = defaults::visibility,
      .attempts = own.dead_letter_queue.value_or("").empty() ? UINT32_MAX : defaults::attempts,
      .dedup_window = defaults::message_dedup_window,
      .dead_letter_queue = ""};
  merge(settings, own);
  return settings;
}

Error still_purging() {
  return {ErrorCode::paused, "the queue's messages are still being removed"};
}

Reply declare_queue(Turn& turn, const std::string& name, const DeclareQueue& declare) {
  const Queue* known = turn.state.find_queue(name);
  const bool again = known != nullptr && known->declared;
  if (!again && known != nullptr && (known->purge_before != 0 || known->deletion))
    return still_purging();
  QueueSettings settings = again ? known->settings : first_settings(known);
  Declaration declared =
      again ? *known->declared : Declaration{.fifo = declare.fifo, .created = turn.now.wall};
  if (auto error = amend(name, settings, declared, declare.change)) return *error;
  if (again && (declare.fifo != declared.fifo || differs(*known, settings, declared)))
    return Error{ErrorCode::conflict, "the queue exists, with other attributes"};
  store_declaration(turn, open_queue(turn, name), settings, std::move(declared));
  return Done{};
}

Reply amend_queue(Turn& turn, Queue& queue, const AmendQueue& command) {
  QueueSettings settings = queue.settings;
  Declaration declared = *queue.declared;
  if (command.version.value_or(declared.version) != declared.version)
    return Error{ErrorCode::conflict, "the queue has been changed meanwhile"};
  if (auto error = amend(queue.name, settings, declared, command.change)) return *error;
  store_declaration(turn, queue, settings, std::move(declared));
  return Done{};
}

/// Returns how many jobs it has removed.
std::uint32_t purge_slice(Turn& turn, Queue& queue, std::uint32_t budget) {
  if (queue.purge_before == 0) return 0;
  State& state = turn.state;
  const auto group = [&](Status status) { return status_group(queue.number, status); };
  std::uint32_t removed = 0;
  // Those aside go first: the end of a key's holder moves the next of them to another group.
  for (const std::uint64_t listing :
       {aside_group(queue.number), group(Status::ready), group(Status::scheduled),
        group(Status::running), group(Status::waiting)}) {
    while (const auto first = state.by_status.first(listing)) {
      if (first->order > queue.purge_before) break;
      if (removed == budget || (removed > 0 && !turn.budget.allows(Share::background)))
        return removed;
      remove_job(turn, charged(state, state.jobs.edit_at(first->item)));
      ++removed;
    }
  }
  queue.purge_before = 0;
  plan_closing(turn, queue);
  return removed;
}

Reply start_purge(Turn& turn, Queue& queue) {
  queue.purge_before = turn.next_number();
  const std::uint32_t removed =
      purge_slice(turn, queue, std::min(turn.background_steps, limits::slice));
  turn.background_steps -= std::min(turn.background_steps, removed);  // Shared with tasks' cleanup.
  return Done{};
}

}  // namespace

Reply apply(Turn& turn, MessageCommand&& command) {
  if (const auto* declare = std::get_if<DeclareQueue>(&command.action))
    return declare_queue(turn, command.queue, *declare);
  const Queue* known = turn.state.find_queue(command.queue);
  if (known == nullptr || !known->declared) return Nothing{};
  Queue& queue = turn.state.queues.edit_at(known->number);
  const Overloaded act{[](const DeclareQueue&) { return Reply{}; },
                       [&](const AmendQueue& change) { return amend_queue(turn, queue, change); },
                       [&](const PurgeQueue&) {
                         if (queue.purge_before != 0) return Reply{still_purging()};
                         if (turn.state.header.level >= 3) ++queue.declared.edit().purges.edit();
                         return start_purge(turn, queue);
                       },
                       [&](const DeleteQueue&) {
                         queue.declared = {};
                         adopt(turn, queue, {.actors = queue.settings.actors}, {});
                         return start_purge(turn, queue);
                       },
                       [&](const auto& other) { return runtime::apply(turn, queue, other); }};
  Reply reply = std::visit(act, command.action);
  plan_upkeep(turn, queue);
  return reply;
}

void undeclare(Turn& turn, Queue& queue) {
  queue.declared = {};
  plan_upkeep(turn, queue);
}

void plan_upkeep(Turn& turn, Queue& queue) {
  turn.state.set_timer(Timer::upkeep, queue.number, queue.upkeep_at,
                       queue.purge_before != 0 ? turn.now.elapsed : next_move(queue));
}

std::uint32_t keep_up(Turn& turn, Queue& queue, std::uint32_t budget) {
  std::uint32_t used = purge_slice(turn, queue, budget);
  if (queue.purge_before == 0) used += run_move(turn, queue);
  plan_upkeep(turn, queue);
  return std::clamp(used, 1U, budget);
}

}  // namespace muster::runtime
