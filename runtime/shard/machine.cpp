#include "runtime/shard/machine.hpp"

#include <algorithm>

#include "runtime/model/encoding.hpp"
#include "runtime/shard/actors/actors.hpp"
#include "runtime/shard/actors/hosts.hpp"
#include "runtime/shard/backfill.hpp"
#include "runtime/shard/cluster/membership.hpp"
#include "runtime/shard/cluster/workers.hpp"
#include "runtime/shard/cron/cron.hpp"
#include "runtime/shard/dispatch/dispatch.hpp"
#include "runtime/shard/dispatch/tenants.hpp"
#include "runtime/shard/jobs/adding.hpp"
#include "runtime/shard/jobs/bulk.hpp"
#include "runtime/shard/jobs/deletion.hpp"
#include "runtime/shard/jobs/leases.hpp"
#include "runtime/shard/jobs/queues.hpp"
#include "runtime/shard/jobs/retries.hpp"
#include "runtime/shard/outbox.hpp"
#include "runtime/shard/sessions.hpp"
#include "runtime/shard/sqs/declared.hpp"
#include "runtime/shard/tasks/exchange.hpp"
#include "runtime/shard/tasks/signals.hpp"
#include "runtime/shard/tasks/steps.hpp"
#include "runtime/shard/tasks/streams.hpp"
#include "runtime/shard/tasks/waits.hpp"
#include "runtime/shard/timers.hpp"
#include "runtime/shard/topics/topics.hpp"

namespace muster::runtime {
namespace {

Reply run(Turn& turn, Command& command) {
  if (auto refusal = check(command)) return *refusal;
  Reply reply =
      std::visit([&](auto& each) { return runtime::apply(turn, std::move(each)); }, command);
  apply_inbox(turn);
  return reply;
}

std::vector<Reply> run(Turn& turn, const Batch& batch) {
  // Our own router encoded these, and the log has checksums. To skip them would be to diverge.
  auto commands = decode_stored<std::vector<Command>>(batch.commands);
  std::vector<Reply> replies;
  replies.reserve(commands.size());
  if (turn.state.header.level < 3) turn.granted_bytes = 0;
  for (Command& command : commands) replies.push_back(run(turn, command));
  return replies;
}

void report_ready_queues(Turn& turn) {
  std::sort(turn.ready_queues.begin(), turn.ready_queues.end());
  turn.ready_queues.erase(std::unique(turn.ready_queues.begin(), turn.ready_queues.end()),
                          turn.ready_queues.end());
  for (const QueueNumber number : turn.ready_queues) {
    const Queue* queue = turn.state.queues.find(number);
    const std::uint64_t ready = queue != nullptr ? fetchable(turn.state, *queue) : 0;
    if (ready > 0) turn.effects.emplace_back(JobsReady{queue->name, ready});
  }
}

void note_tenure(Header& header, const Entry& entry) {
  if (!header.tenures->empty() && header.tenures->back().term == header.applied_term) return;
  std::vector<Tenure>& tenures = header.tenures.edit();
  if (tenures.size() >= kept_tenures) tenures.erase(tenures.begin());
  tenures.push_back({header.applied_term, header.applied_index, entry.seed});
}

void advance_header(Header& header, const Entry& entry) {
  LogTime& time = header.time;
  header.level = std::max(header.level, entry.level);
  if (header.level >= 3) {
    if (!header.counted_outages)
      header.counted_outages = time.elapsed.time_since_epoch() - time.active.time_since_epoch();
    note_tenure(header, entry);
  }
  time = {std::max(time.active, entry.time.active), std::max(time.elapsed, entry.time.elapsed),
          entry.time.wall};
}

}  // namespace

std::vector<Effect> apply(State& state, const Entry& entry) {
  if (state.header.level < 3 && entry.level >= 3) start_backfill(state);
  advance_header(state.header, entry);
  Turn turn{state, state.header.time, Random{entry.seed}, entry.low_on_space};
  fire_timers(turn);
  for (const CronPlan& plan : entry.plans) runtime::apply(turn, plan);
  for (const Receipt& receipt : entry.receipts) runtime::apply(turn, receipt);
  turn.budget = Budget{state};
  for (const Batch& batch : entry.batches)
    apply_once(turn, batch, [&] { return run(turn, batch); });
  settle_partitions(turn);
  report_ready_queues(turn);
  report_offers(turn);
  for (const Effect& effect : turn.effects) {
    if (const auto* ended = std::get_if<JobEnded>(&effect)) state.jobs.shelve(ended->id.number);
  }
  return std::move(turn.effects);
}

}  // namespace muster::runtime
