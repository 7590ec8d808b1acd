#include "actors/pool/coordinator.hpp"

#include <algorithm>
#include <utility>

namespace muster::actors {

Coordinator::Coordinator(const PoolOptions& options)
    : least_(options.concurrency),
      most_(options.most_slots()),
      capacity_(options.offers),
      free_(capacity_),
      size_(least_) {}

Coordinator::Handle Coordinator::join(std::uint32_t number, std::function<void()> wake) {
  const std::lock_guard lock{mutex_};
  return entries_.insert(entries_.end(), Entry{.number = number, .wake = std::move(wake)});
}

void Coordinator::leave(Handle slot) {
  const std::lock_guard lock{mutex_};
  record(*slot, {});
  if (apart_ == &*slot) apart_ = nullptr;
  entries_.erase(slot);
  wake_slots();
}

Coordinator::Instructions Coordinator::report(Handle slot, SlotState state) {
  const std::lock_guard lock{mutex_};
  slot->woken = false;
  record(*slot, state);
  Instructions instructions = instructions_for(*slot);
  if (instructions.fetch) {
    slot->offered = free_;
    record(*slot, {.fetching = true, .busy = state.busy, .exposed = true});
  }
  if (instructions.run_apart) slot->state.waits_to_run_apart = false;
  // It has its instructions, and waking it again would only make it spin until its fetch has ended.
  slot->woken = instructions.stop_fetching;

  most_busy_ = std::max(most_busy_, busy_);
  if (busy_ >= size_ && size_ < most_) resize();
  if (slot->number >= size_ && !state.busy && !state.fetching) wake_scaler_();
  if (!capacity_.empty() || apart_ != nullptr) wake_slots();
  return instructions;
}

std::shared_ptr<const void> Coordinator::reserve(const runtime::Resources& needs) {
  if (needs.empty()) return nullptr;
  std::unique_lock lock{mutex_};
  const auto share = shares_.insert(shares_.end(), needs);
  free_ = runtime::subtract(free_, needs);
  lock.unlock();
  return {&*share, [coordinator = shared_from_this(), share](const void*) {
            coordinator->give_back(share);
          }};
}

bool Coordinator::begin_apart(Handle slot) {
  const std::lock_guard lock{mutex_};
  if (apart_ != nullptr) return false;
  apart_ = &*slot;
  return true;
}

void Coordinator::end_apart(Handle slot) {
  const std::lock_guard lock{mutex_};
  if (apart_ == &*slot) apart_ = nullptr;
  wake_slots();
}

void Coordinator::close() {
  const std::lock_guard lock{mutex_};
  closed_ = true;
  wake_slots();
}

std::uint32_t Coordinator::busy() const {
  const std::lock_guard lock{mutex_};
  return busy_;
}

void Coordinator::watch(std::function<void()> wake) {
  const std::lock_guard lock{mutex_};
  wake_scaler_ = std::move(wake);
}

std::uint32_t Coordinator::size() const {
  const std::lock_guard lock{mutex_};
  return size_;
}

void Coordinator::review() {
  const std::lock_guard lock{mutex_};
  resize();
  most_busy_ = busy_;
}

bool Coordinator::dismiss(std::uint32_t number) {
  const std::lock_guard lock{mutex_};
  const auto is_at_work = [number](const Entry& entry) {
    return entry.number == number && (entry.state.busy || entry.state.fetching);
  };
  if (number < size_ || std::any_of(entries_.begin(), entries_.end(), is_at_work)) return false;
  for (Entry& entry : entries_) entry.dismissed |= entry.number == number;
  return true;
}

void Coordinator::record(Entry& entry, SlotState state) {
  const SlotState before = std::exchange(entry.state, state);
  const auto recount = [&](std::uint32_t& count, bool SlotState::*fact) {
    if (before.*fact) --count;
    if (state.*fact) ++count;
  };
  recount(fetching_, &SlotState::fetching);
  recount(busy_, &SlotState::busy);
  recount(exposed_, &SlotState::exposed);
}

bool Coordinator::may_fetch(const Entry& entry) const {
  return !closed_ && apart_ == nullptr && !entry.dismissed && entry.number < size_;
}

Coordinator::Instructions Coordinator::instructions_for(const Entry& entry) const {
  const SlotState& state = entry.state;
  // Two fetches could both spend the same offers.
  const bool has_turn = capacity_.empty() || fetching_ == 0;
  Instructions instructions;
  if (state.wants_job && may_fetch(entry) && has_turn) {
    instructions.fetch = runtime::Offers{free_, capacity_};
  }
  // A fetch that offers less than is free by now would miss the jobs that have come to fit.
  instructions.stop_fetching = state.fetching && (!may_fetch(entry) || entry.offered != free_);
  instructions.run_apart = state.waits_to_run_apart && exposed_ == 0;
  return instructions;
}

void Coordinator::resize() {
  const std::uint32_t size = std::clamp(most_busy_ + 1, least_, most_);
  if (closed_ || std::exchange(size_, size) == size) return;
  wake_scaler_();
  wake_slots();
}

void Coordinator::give_back(std::list<runtime::Resources>::iterator share) {
  const std::lock_guard lock{mutex_};
  shares_.erase(share);
  free_ = capacity_;
  for (const runtime::Resources& held : shares_) free_ = runtime::subtract(free_, held);
  wake_slots();
}

void Coordinator::wake_slots() {
  // Where only one may fetch, one is woken. If it declines, its report wakes the next.
  bool turn_is_given = false;
  for (Entry& entry : entries_) {
    const Instructions instructions = instructions_for(entry);
    const bool fetches = instructions.fetch && !std::exchange(turn_is_given, !capacity_.empty());
    if (!fetches && !instructions.stop_fetching && !instructions.run_apart) continue;
    if (!std::exchange(entry.woken, true)) entry.wake();
  }
}

}  // namespace muster::actors
