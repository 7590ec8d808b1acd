// A run's commands go out in order, and all that have gathered go in one call. If one of them is
// UNAVAILABLE or UNKNOWN, the replies after it mean nothing, since each finish starts the next
// message. They are all sent again, which is harmless for those that were applied.

#include <algorithm>
#include <iterator>
#include <utility>

#include "actors/pool/outcome.hpp"
#include "api/durable/host_state.hpp"
#include "runtime/model/text.hpp"

namespace muster::detail::durable {

void HostState::tend(Held& held, Instant now) {
  using actors::StopReason;
  if (held.is_over) return;
  if (now < held.begin_by) tend_at_ = std::min(tend_at_, held.begin_by);
  if (now >= held.begin_by && held.run->hand_back_if_waiting()) {
    if (held.run->is_suspect()) return;
    window_.shrink();
    return stop_fetching();
  }
  if (grace_ends_ && now >= *grace_ends_) held.run->stop(StopReason::shutdown);
  // The shard counts the lease from later than its renewal was sent, so this errs early.
  if (now >= held.renewed_at + pool_.lease - pool_.lease / 10)
    held.run->stop(StopReason::out_of_touch);
  if (!held.stopped_at && held.run->is_stopped()) held.stopped_at = now;
  if (held.stopped_at && now >= *held.stopped_at + pool_.abandon_after && held.run->abandon())
    return activations_.abandon(*held.run);
  // Renewals go on while a handler is stopping, so that its message does not start elsewhere.
  const runtime::Millis period = std::min(pool_.pace.heartbeat, pool_.lease / 3);
  if (held.unanswered.empty() && now >= held.renewed_at + period) held.run->renew();
}

void HostState::hear_from(RunId id) {
  const auto found = held_.find(id);
  if (found == held_.end()) return;
  Held& held = found->second;
  LeasedRun::News news = held.run->take_news();
  std::ranges::move(news.commands, std::back_inserter(held.unanswered));
  if (news.is_over && !std::exchange(held.is_over, true)) {
    --in_hand_;
    std::erase(suspects_, id);
    window_.learn(held.run->summary());
  }
  follow_up(id, held);
}

/// Each shard has a call of its own, so that one without a leader delays no other.
void HostState::send_reports() {
  struct Batch {
    std::vector<runtime::Operation> operations;
    std::vector<std::pair<RunId, std::size_t>> runs;  ///< With how many of them are each run's.
  };
  std::map<runtime::ShardId, Batch> batches;
  for (const RunId id : std::exchange(with_unsent_, {})) {
    Held& held = held_.at(id);
    if (const auto* fail = std::get_if<runtime::Fail>(&held.unanswered.back()))
      held.log_guard = std::make_shared<actors::FailureLogGuard>(fail->job.id);
    held.in_flight = held.unanswered.size();
    Batch& batch = batches[held.shard];
    std::ranges::copy(held.unanswered, std::back_inserter(batch.operations));
    batch.runs.emplace_back(id, held.in_flight);
  }
  std::vector<actors::Call> calls;
  for (auto& [shard, batch] : batches) {
    const auto share_out = [this, runs = std::move(batch.runs), sent = hosting_->clock->now()](
                               std::span<const runtime::Reply> replies) {
      for (const auto& [id, count] : runs) {
        reported(id, sent, replies.first(count));
        replies = replies.subspan(count);
      }
    };
    calls.emplace_back(call_then(share_out)).operations = std::move(batch.operations);
  }
  if (!calls.empty()) hosting_->client->broker().submit(std::move(calls));
}

void HostState::reported(RunId id, Instant sent, std::span<const runtime::Reply> replies) {
  Held& held = held_.at(id);
  held.in_flight = 0;
  for (const runtime::Reply& reply : replies) {
    if (const auto* error = std::get_if<runtime::Error>(&reply);
        error && actors::is_transient(*error)) {
      back_off(*error);
      break;
    }
    back_in_touch();
    if (auto instead = answered(held, held.unanswered.front(), reply, sent)) {
      held.unanswered.front() = std::move(*instead);
      break;
    }
    held.unanswered.pop_front();
  }
  follow_up(id, held);
}

std::optional<runtime::Command> HostState::answered(Held& held, const runtime::Command& command,
                                                    const runtime::Reply& reply, Instant sent) {
  const bool is_finish = std::holds_alternative<runtime::Finish>(command);
  if (const auto* error = std::get_if<runtime::Error>(&reply)) {
    held.is_stale |= is_finish;
    const bool is_gone = actors::is_lease_gone(*error);
    if (is_gone || is_finish) held.run->stop(actors::StopReason::stale);
    return is_gone ? std::nullopt : actors::in_place_of(command, *error);
  }
  held.renewed_at = sent;
  if (const auto* heartbeat = std::get_if<runtime::Heartbeat>(&command)) {
    held.run->confirm(heartbeat->job.id);
  } else if (const auto* fail = std::get_if<runtime::Fail>(&command)) {
    actors::log_accepted("job=" + to_string(fail->job.id) +
                             " queue=" + runtime::printable(pool_.name) +
                             " actor=" + runtime::printable(held.run->key()),
                         command, reply);
  }
  return std::nullopt;
}

void HostState::follow_up(RunId id, Held& held) {
  if (held.in_flight > 0) return;
  if (!held.unanswered.empty()) with_unsent_.insert(id);
  if (!held.unanswered.empty() || !held.is_over) return;
  activations_.settled(held.run, held.is_stale);
  if (running_suspect_ == id) running_suspect_.reset();
  held_bytes_ -= held.bytes;
  held_.erase(id);
}

}  // namespace muster::detail::durable
