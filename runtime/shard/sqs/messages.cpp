#include "runtime/shard/sqs/messages.hpp"

#include <algorithm>

#include "runtime/shard/dispatch/claims.hpp"
#include "runtime/shard/jobs/leases.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/jobs/retries.hpp"

namespace muster::runtime {
namespace {

std::string receive_key(const Queue& queue, const std::string& name, std::size_t index) {
  return claim_key(ClaimKind::receive, queue.name, name + static_cast<char>(index));
}

/// Null if it has finished. A receipt speaks only in its own queue, for which its bearer has leave.
Job* find_message(Turn& turn, const Queue& queue, const JobRef& receipt) {
  Job* job = turn.edit_job(receipt.id);
  return job != nullptr && job->queue == queue.number && !is_finished(job->status) ? job : nullptr;
}

bool receipt_holds(const Queue& queue, const Job& job, const JobRef& receipt) {
  if (receipt.fence == Fence{} || job.status == Status::waiting) return false;
  const bool running = job.status == Status::running;
  if (queue.declared->fifo) return running && receipt.fence == job.lease.fence;
  const Fence latest = *job.options.message->receipt;
  return receipt.fence == job.lease.fence ||
         (receipt.fence <= latest && (!running || job.lease.fence == latest));
}

Error expired_receipt() { return {ErrorCode::stale, "the receipt handle has expired"}; }

void hide_for(Turn& turn, Job& job, Millis timeout) {
  extend_lease(turn, job, std::min(turn.now.active + timeout, job.lease.limit));
}

}  // namespace

void fit_message(const Declaration& declared, JobOptions& options) {
  const QueueTerms& terms = declared.terms;
  Message& message = options.message.edit();
  options.delay = message.delay.value_or(terms.delay);
  options.ttl = terms.life;
  if (!message.group.empty()) {
    Scheduling& names = options.scheduling.edit();
    (declared.fifo ? names.key : names.tenant) = message.group;
  }
  const std::string digest = std::exchange(message.digest, {});
  if (!declared.fifo || message.id) return;  // One that has been moved is no repeat of itself.
  if (message.dedup.empty() && terms.dedup_by_content) message.dedup = digest;
  if (message.dedup.empty()) return;
  // A DEDUP name outlives a purge, and its queue, and must swallow no message after either.
  std::string scope = std::to_string(declared.created.time_since_epoch().count());
  if (declared.purges) scope += '.' + std::to_string(*declared.purges);
  if (terms.dedup_by_group) scope += ' ' + message.group;
  options.scheduling.edit().dedup = scope + ' ' + message.dedup;
}

std::optional<Millis> life_of(State& state, const Job& job) {
  const Box<Declaration>& declared = state.queues.at(job.queue).declared;
  // A job that was neither sent nor moved here as a message has a TTL of its own.
  const Message& message = *job.options.message;
  if (state.header.level < 3 || !declared || !job.options.ttl ||
      (message.bytes == 0 && !message.delay))
    return job.options.ttl;
  return std::max(declared->terms.life, *job.options.ttl);
}

void expire(Turn& turn, Job& job) {
  const std::optional<Millis> life = life_of(turn.state, job);
  if (life && life != job.options.ttl) return extend_life(turn, job, *life);
  finish_job(turn, job, Status::expired);
}

Message message_of(const Job& job) {
  Message message = *job.options.message;
  message.id = message.id.value_or(job.id);
  message.sent = message.sent.value_or(job.created);
  message.receives += job.attempt;
  message.receipt = {};
  return message;
}

void note_receive(Turn& turn, Job& job, const Receive& receive, std::size_t index) {
  Message& message = job.options.message.edit();
  message.first_received = message.first_received.value_or(turn.now.wall);
  if (turn.state.header.level >= 3) message.receipt = job.lease.fence;
  if (receive.name.empty() || index >= limits::messages_per_receive) return;
  const std::string key = receive_key(turn.queue_of(job), receive.name, index);
  const Claim lease{.holder = job.id, .fence = job.lease.fence};
  if (Claim* earlier = turn.state.claims.edit(key)) {
    *earlier = lease;
  } else {
    claim_for_a_time(turn, key, lease, defaults::message_dedup_window);
  }
}

Reply apply(Turn& turn, Queue& queue, const DeleteMessage& deletion) {
  Job* job = find_message(turn, queue, deletion.receipt);
  if (job == nullptr) return Done{};
  if (receipt_holds(queue, *job, deletion.receipt)) {
    // A worker whose attempt has failed since must not take the success for its own.
    if (job->status != Status::running && job->lease.fence != deletion.receipt.fence)
      job->lease = {};
    finish_job(turn, *job, Status::succeeded);
  } else if (queue.declared->fifo) {
    return expired_receipt();
  }
  return Done{};
}

Reply apply(Turn& turn, Queue& queue, const SetVisibility& change) {
  Job* job = find_message(turn, queue, change.receipt);
  if (job == nullptr) return Error{ErrorCode::no_job, "the message does not exist any more"};
  if (!receipt_holds(queue, *job, change.receipt)) return expired_receipt();
  if (job->status != Status::running) {
    enqueue_job(turn, *job, change.timeout);  // To run again, it would have to ask the limits.
  } else if (change.timeout > Millis{0}) {
    hide_for(turn, *job, change.timeout);
  } else {
    ++job->tally.nacks;
    end_attempt(turn, *job, Event::Kind::failed, "handed back by a visibility timeout of 0",
                Millis{0});
  }
  return Done{};
}

Reply apply(Turn& turn, Queue& queue, const RepeatReceive& repeat) {
  Leased leased;
  for (std::size_t index = 0; index < limits::messages_per_receive; ++index) {
    const Claim* lease = turn.state.claims.find(receive_key(queue, repeat.name, index));
    if (lease == nullptr) break;
    Job* job = find_message(turn, queue, {lease->holder});
    if (job == nullptr || job->status != Status::running || job->lease.fence != lease->fence)
      continue;
    // What does not fit in this response stays with its lease, for the next repeat.
    if (turn.granted_bytes >= limits::response_bytes) break;
    hide_for(turn, *job, repeat.timeout);
    leased.grants.push_back(grant_of(turn, *job, true));
  }
  return leased;
}

}  // namespace muster::runtime
