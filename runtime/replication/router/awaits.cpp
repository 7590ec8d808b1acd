#include "runtime/replication/router/awaits.hpp"

namespace muster::runtime {
namespace {

constexpr Millis await_renewal{5000};

}  // namespace

void Awaits::start(Ticket ticket, const AwaitJob& await, ShardClient& client, Answer answer,
                   Instant now) {
  start(ticket, {await.id, &client, std::move(answer)}, await.wait, now);
}

void Awaits::start(Ticket ticket, FollowStream follow, ShardClient& client, Answer answer,
                   Instant now) {
  if (follow.wait == Millis{0})
    return client.read(Query{std::move(follow.read)}, std::move(answer));
  const JobId job = follow.read.id;
  start(ticket, {job, &client, std::move(answer), std::move(follow.read)}, follow.wait, now);
}

void Awaits::stop_waiting(Ticket ticket) {
  const auto slot = waiters_.find(ticket);
  if (slot == waiters_.end()) return;
  const std::optional<ReadStream>& stream = slot->second.stream;
  finish(ticket, stream ? Reply{StreamItems{.next = stream->from}} : Nothing{});
}

void Awaits::ended(const JobId& job, const Reply& outcome) {
  for (auto next = by_job_.lower_bound({job, 0}); next != by_job_.end() && next->first == job;) {
    if (const Ticket ticket = next++->second; !waiters_.at(ticket).stream) finish(ticket, outcome);
  }
}

void Awaits::grew(const JobId& job) {
  for (auto next = by_job_.lower_bound({job, 0}); next != by_job_.end() && next->first == job;
       ++next) {
    if (const Waiter& waiter = waiters_.at(next->second); waiter.stream) look(next->second, waiter);
  }
}

void Awaits::settle(Instant now) {
  while (!deadlines_.empty() && deadlines_.begin()->first <= now)
    stop_waiting(deadlines_.begin()->second);
  if (now < renew_at_) return;
  renew_at_ = now + await_renewal;
  for (const auto& [ticket, waiter] : waiters_) look(ticket, waiter);
}

std::optional<Instant> Awaits::deadline() const {
  if (waiters_.empty()) return std::nullopt;
  return deadlines_.empty() ? renew_at_ : std::min(renew_at_, deadlines_.begin()->first);
}

void Awaits::hand_over(const Restart& restart, Instant now) {
  for (auto& [ticket, waiter] : waiters_) {
    const std::optional<Millis> wait = wait_until(waiter.deadline, now);
    restart(
        ticket,
        waiter.stream ? Operation{FollowStream{*waiter.stream, wait}} : AwaitJob{waiter.job, wait},
        std::exchange(waiter.answer, [](Reply&&) {}));
  }
}

void Awaits::abandon(const Error& why) {
  while (!waiters_.empty()) finish(waiters_.begin()->first, why);
}

void Awaits::start(Ticket ticket, Waiter waiter, std::optional<Millis> wait, Instant now) {
  if (waiters_.empty()) renew_at_ = now + await_renewal;
  if (wait) waiter.deadline = now + std::min(*wait, max_duration);
  by_job_.emplace(waiter.job, ticket);
  look(ticket, waiters_[ticket] = std::move(waiter));
}

void Awaits::look(Ticket ticket, const Waiter& waiter) {
  waiter.client->read(waiter.stream ? Read{WatchStream{*waiter.stream}} : WatchJob{waiter.job},
                      [this, ticket](Reply&& reply) { seen(ticket, std::move(reply)); });
}

void Awaits::seen(Ticket ticket, Reply&& reply) {
  const auto slot = waiters_.find(ticket);
  if (slot == waiters_.end()) return;
  Waiter& waiter = slot->second;
  const auto* error = std::get_if<Error>(&reply);
  const auto* stream = std::get_if<StreamItems>(&reply);
  const bool is_news = error != nullptr    ? !waiter.has_looked || error->code == ErrorCode::no_job
                       : stream != nullptr ? stream->ended || !stream->items.empty()
                                           : !std::holds_alternative<Nothing>(reply);
  if (is_news) return finish(ticket, std::move(reply));
  // Only now may it time out: however short its wait, it has seen the job once.
  if (!std::exchange(waiter.has_looked, true) && waiter.deadline)
    deadlines_.emplace(*waiter.deadline, ticket);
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
