#include "runtime/shard/actors/asks.hpp"

#include <algorithm>

#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"
#include "runtime/shard/dispatch/claims.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/outbox.hpp"

namespace muster::runtime {
namespace {

/// Ends a probe that goes round a cycle which it is no part of, should that outlast it.
constexpr std::uint32_t most_hops = 100'000;
constexpr std::uint32_t named_hops = 6;
constexpr std::size_t remembered_probes = 16;

std::string actor_name(const Queue& queue, const Job& message) {
  constexpr std::size_t shown = 64;
  return printable(queue.name, shown) + " '" + printable(message.options.scheduling->key, shown) +
         "'";
}

/// Passes a probe on to whatever keeps `ask` from being answered.
void follow_waits(Turn& turn, AskProbe&& probe, const Job& ask) {
  if (*ask.extras->before_mailbox) return;  // It looks for a cycle when it joins.
  State& state = turn.state;
  const Queue& queue = state.queues.at(ask.queue);
  const JobId& holder =
      state.claims.at(claim_key(ClaimKind::key, queue.name, ask.options.scheduling->key)).holder;
  const Task* task = state.find_task(state.jobs.at(holder.number));
  if (task == nullptr || task->asks->empty() || std::ranges::count(*task->probed, probe.origin) > 0)
    return;
  std::vector<JobId>& probed = state.tasks.edit_at(holder.number).probed.edit();
  if (probed.size() == remembered_probes) probed.erase(probed.begin());
  probed.push_back(probe.origin);

  if (probe.hops <= named_hops)
    probe.path += (probe.hops < named_hops ? actor_name(queue, ask) : "...") + " asks ";
  ++probe.hops;
  for (const JobId& next : *task->asks) {
    probe.ask = next;
    charge(state, sizeof probe + probe.path.size());
    send_letter(turn, next.shard, probe);
  }
}

}  // namespace

std::optional<Error> check_ask(State& state, const Job& parent, const NewJob& child) {
  const Task* task = state.find_task(parent);
  if (!*child.options.scheduling->to_actor || task == nullptr ||
      task->asks->size() < limits::open_asks) {
    return std::nullopt;
  }
  return Error{ErrorCode::too_big, "a job with a KEY may have " +
                                       std::to_string(limits::open_asks) +
                                       " asks that are not answered yet"};
}

void note_ask(Turn& turn, const JobId& parent, const JobId& ask) {
  // Without a key it is in nobody's way.
  const Job* job = turn.state.find_job(parent);
  if (job != nullptr && !job->options.scheduling->key.empty())
    turn.state.tasks.edit_at(parent.number).asks.edit().push_back(ask);
}

void forget_ask(Task& parent, const JobId& ask) {
  if (!parent.asks) return;
  std::erase(parent.asks.edit(), ask);
  if (!parent.asks->empty()) return;
  parent.asks = {};
  parent.probed = {};
}

void look_for_cycle(Turn& turn, const Job& ask) {
  if (ask.extras->behind_key) follow_waits(turn, {.origin = ask.id}, ask);
}

void apply_letter(Turn& turn, AskProbe&& probe) {
  const Job* ask = turn.state.find_job(probe.ask);
  if (ask == nullptr || is_finished(ask->status) || ask->options.scheduling->key.empty() ||
      probe.hops >= most_hops) {
    return;
  }
  if (ask->id != probe.origin) return follow_waits(turn, std::move(probe), *ask);
  if (!ask->extras->behind_key) return;
  Job& job = turn.state.jobs.edit_at(ask->id.number);
  job.error = clip("a cycle of asks: " + probe.path + actor_name(turn.queue_of(job), job),
                   limits::error_bytes);
  finish_job(turn, job, Status::dead);
}

}  // namespace muster::runtime
