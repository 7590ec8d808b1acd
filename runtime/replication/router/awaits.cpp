#include "runtime/replication/router/awaits.hpp"

namespace muster::runtime {
namespace {

constexpr Millis await_renewal{5000};

}  // namespace

void Awaits::start(Ticket ticket, const AwaitJob& await, ShardClient& client, Answer answer,
                   Instant now) {
  if (waiters_.empty()) renew_at_ = now + await_renewal;
  Waiter& waiter = waiters_[ticket] = {await.id, &client, std::move(answer)};
  if (await.wait) waiter.deadline = now + std::min(*await.wait, max_duration);
  by_job_.emplace(await.id, ticket);
  client.read(WatchJob{await.id}, [this, ticket](Reply&& reply) {
    if (!std::holds_alternative<Nothing>(reply)) return finish(ticket, std::move(reply));
    // Only now may it time out: however short its wait, it has seen the job once.
    const auto slot = waiters_.find(ticket);
    if (slot != waiters_.end() && slot->second.deadline)
      deadlines_.emplace(*slot->second.deadline, ticket);
  });
}

void Awaits::ended(const JobId& job, const Reply& outcome) {
  for (auto next = by_job_.lower_bound({job, 0}); next != by_job_.end() && next->first == job;) {
    finish(next++->second, outcome);
  }
}

void Awaits::settle(Instant now) {
  while (!deadlines_.empty() && deadlines_.begin()->first <= now)
    finish(deadlines_.begin()->second, Nothing{});
  if (now < renew_at_) return;
  renew_at_ = now + await_renewal;
  for (const auto& slot : waiters_) {
    slot.second.client->read(WatchJob{slot.second.job}, [this, ticket = slot.first](Reply&& reply) {
      const auto* error = std::get_if<Error>(&reply);
      if (error != nullptr ? error->code == ErrorCode::no_job
                           : std::holds_alternative<JobInfo>(reply)) {
        finish(ticket, std::move(reply));
      }
    });
  }
}

std::optional<Instant> Awaits::deadline() const {
  if (waiters_.empty()) return std::nullopt;
  return deadlines_.empty() ? renew_at_ : std::min(renew_at_, deadlines_.begin()->first);
}

void Awaits::hand_over(const Restart& restart, Instant now) {
  for (auto& [ticket, waiter] : waiters_) {
    restart(ticket, AwaitJob{waiter.job, wait_until(waiter.deadline, now)},
            std::exchange(waiter.answer, [](Reply&&) {}));
  }
}

void Awaits::abandon(const Error& why) {
  while (!waiters_.empty()) finish(waiters_.begin()->first, why);
}

void Awaits::finish(Ticket ticket, Reply reply) {
  const auto slot = waiters_.extract(ticket);
  if (slot.empty()) return;
  const Waiter& waiter = slot.mapped();
  by_job_.erase({waiter.job, ticket});
  if (waiter.deadline) deadlines_.erase({*waiter.deadline, ticket});
  waiter.answer(std::move(reply));
}

}  // namespace muster::runtime
