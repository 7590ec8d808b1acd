#include "actors/pool/crew.hpp"

#include <algorithm>
#include <utility>

namespace muster::actors {

Crew::Crew(const PoolOptions& options)
    : least_(options.concurrency),
      most_(options.most_slots()),
      capacity_(options.offers),
      free_(capacity_),
      size_(least_) {}

Crew::Seat Crew::join(std::uint32_t number, std::function<void()> wake) {
  const std::lock_guard lock{mutex_};
  return members_.insert(members_.end(), Member{.number = number, .wake = std::move(wake)});
}

void Crew::leave(Seat seat) {
  const std::lock_guard lock{mutex_};
  record(*seat, {});
  if (apart_ == &*seat) apart_ = nullptr;
  members_.erase(seat);
  wake_slots();
}

Crew::Orders Crew::report(Seat seat, Standing standing) {
  const std::lock_guard lock{mutex_};
  seat->woken = false;
  record(*seat, standing);
  Orders orders = orders_for(*seat);
  if (orders.fetch) {
    seat->offered = free_;
    record(*seat, {.fetching = true, .busy = standing.busy, .exposed = true});
  }
  if (orders.run_apart) seat->standing.waits_to_run_apart = false;
  // It has its orders, and waking it again would only make it spin until its fetch has ended.
  seat->woken = orders.stop_fetching;

  most_busy_ = std::max(most_busy_, busy_);
  if (busy_ >= size_ && size_ < most_) resize();
  if (seat->number >= size_ && !standing.busy && !standing.fetching) wake_scaler_();
  if (!capacity_.empty() || apart_ != nullptr) wake_slots();
  return orders;
}

std::shared_ptr<const void> Crew::reserve(const runtime::Resources& needs) {
  if (needs.empty()) return nullptr;
  std::unique_lock lock{mutex_};
  const auto share = shares_.insert(shares_.end(), needs);
  free_ = runtime::subtract(free_, needs);
  lock.unlock();
  return {&*share, [crew = shared_from_this(), share](const void*) { crew->give_back(share); }};
}

bool Crew::begin_apart(Seat seat) {
  const std::lock_guard lock{mutex_};
  if (apart_ != nullptr) return false;
  apart_ = &*seat;
  return true;
}

void Crew::end_apart(Seat seat) {
  const std::lock_guard lock{mutex_};
  if (apart_ == &*seat) apart_ = nullptr;
  wake_slots();
}

void Crew::close() {
  const std::lock_guard lock{mutex_};
  closed_ = true;
  wake_slots();
}

void Crew::watch(std::function<void()> wake) {
  const std::lock_guard lock{mutex_};
  wake_scaler_ = std::move(wake);
}

std::uint32_t Crew::size() const {
  const std::lock_guard lock{mutex_};
  return size_;
}

void Crew::review() {
  const std::lock_guard lock{mutex_};
  resize();
  most_busy_ = busy_;
}

bool Crew::dismiss(std::uint32_t number) {
  const std::lock_guard lock{mutex_};
  const auto is_at_work = [number](const Member& member) {
    return member.number == number && (member.standing.busy || member.standing.fetching);
  };
  if (number < size_ || std::any_of(members_.begin(), members_.end(), is_at_work)) return false;
  for (Member& member : members_) member.dismissed |= member.number == number;
  return true;
}

void Crew::record(Member& member, Standing standing) {
  const Standing before = std::exchange(member.standing, standing);
  const auto recount = [&](std::uint32_t& count, bool Standing::*fact) {
    if (before.*fact) --count;
    if (standing.*fact) ++count;
  };
  recount(fetching_, &Standing::fetching);
  recount(busy_, &Standing::busy);
  recount(exposed_, &Standing::exposed);
}

bool Crew::may_fetch(const Member& member) const {
  return !closed_ && apart_ == nullptr && !member.dismissed && member.number < size_;
}

Crew::Orders Crew::orders_for(const Member& member) const {
  const Standing& standing = member.standing;
  // Two fetches could both spend the same offers.
  const bool has_turn = capacity_.empty() || fetching_ == 0;
  Orders orders;
  if (standing.wants_job && may_fetch(member) && has_turn) {
    orders.fetch = runtime::Offers{free_, capacity_};
  }
  // A fetch that offers less than is free by now would miss the jobs that have come to fit.
  orders.stop_fetching = standing.fetching && (!may_fetch(member) || member.offered != free_);
  orders.run_apart = standing.waits_to_run_apart && exposed_ == 0;
  return orders;
}

void Crew::resize() {
  const std::uint32_t size = std::clamp(most_busy_ + 1, least_, most_);
  if (closed_ || std::exchange(size_, size) == size) return;
  wake_scaler_();
  wake_slots();
}

void Crew::give_back(std::list<runtime::Resources>::iterator share) {
  const std::lock_guard lock{mutex_};
  shares_.erase(share);
  free_ = capacity_;
  for (const runtime::Resources& held : shares_) free_ = runtime::subtract(free_, held);
  wake_slots();
}

void Crew::wake_slots() {
  // Where only one may fetch, one is woken. If it declines, its report wakes the next.
  bool turn_is_given = false;
  for (Member& member : members_) {
    const Orders orders = orders_for(member);
    const bool fetches = orders.fetch && !std::exchange(turn_is_given, !capacity_.empty());
    if (!fetches && !orders.stop_fetching && !orders.run_apart) continue;
    if (!std::exchange(member.woken, true)) member.wake();
  }
}

}  // namespace muster::actors
