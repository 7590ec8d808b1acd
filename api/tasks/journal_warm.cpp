// How a handler stays warm. The first time that its task suspends, it keeps the slot's thread, and
// the slot gets a new one. After that, a slot that is granted the task passes its attempt to the
// journal, and blocks until the handler has ended or waits again. So to the pool each attempt is
// like any other, and the stop token, the timeouts and the stragglers need no second set of rules.

#include <algorithm>
#include <utility>

#include "api/tasks/journal.hpp"

namespace muster::detail {

std::optional<actors::Outcome> Journal::resume(TaskServices& services, actors::Attempt& attempt) {
  if (attempt.grant().steps == 0 || services.keeper.id == 0) return std::nullopt;
  const std::shared_ptr<Journal> journal = services.warm.take(to_string(attempt.grant().id));
  return journal ? journal->go_on(attempt) : std::nullopt;
}

std::optional<actors::Outcome> Journal::go_on(actors::Attempt& attempt) {
  const runtime::Resumption& resumption = *attempt.grant().resumption;
  Lock lock{mutex_};
  suspending_ended_.wait(lock, [&] { return phase_ != Phase::suspending; });
  if (phase_ != Phase::warm) return std::nullopt;
  if (resumption.resumes != attempt_->grant().fence || !attempt.share_stop_token(*first_attempt_)) {
    drop_from_memory();
    return std::nullopt;
  }
  attempt_ = attempt.shared_from_this();
  phase_ = Phase::leased;
  exchanges_ = 0;
  wake_sent_ = false;
  poll_at_ = active_at_ = RealClock::now();
  for (const Entry& entry : resumption.record.entries) agenda_.answer_wait(entry);
  std::future<actors::Outcome> outcome = slot_.emplace().get_future();
  deliver(active_at_);
  wake_timekeeper();
  lock.unlock();
  return outcome.get();
}

void Journal::evict() {
  const Lock lock{mutex_};
  may_stay_ = false;
  if (phase_ == Phase::suspending) evicted_ = true;  // It unwinds once it has the answer.
  if (phase_ == Phase::warm) drop_from_memory();
}

void Journal::begin_suspending(runtime::Exchange& exchange) {
  phase_ = Phase::suspending;
  quiet_since_ = active_at_;
  const auto waits = std::ranges::count(agenda_.calls(), Call::Kind::wait, &Call::kind);
  const WarmHandlers::Weight weight{.threads = static_cast<std::size_t>(waits),
                                    .bytes = first_attempt_->grant().body.size() + record_.bytes()};
  // One that would be dropped before it wakes is not worth a thread. A test's clock may jump.
  const bool has_real_clock = services_->keeper.offered_first;
  const bool outsleeps =
      has_real_clock && agenda_.sleeps_longer_than(services_->warm.limits().idle);
  may_stay_ = !outsleeps && !record_.is_absent() && !attempt_->is_draining() &&
              services_->warm.add(shared_from_this(), weight);
  if (!may_stay_) return;
  exchange.keeper = services_->keeper;
  attempt_->begin_suspending();
}

void Journal::end_suspending(Lock& lock, bool suspended) {
  suspending_ended_.notify_all();
  if (suspended && phase_ != Phase::over && may_stay_ && attempt_->detach() && leave_slot()) {
    phase_ = Phase::warm;
    evict_at_ = RealClock::now() + services_->warm.limits().idle;
    lock.unlock();
    services_->warm.trim();
    return lock.lock();
  }
  services_->warm.remove(*this);
  attempt_->cancel_suspending();
  if (phase_ == Phase::over) return;
  phase_ = Phase::leased;
  evicted_ = evicted_ && suspended;
  if (!suspended) return;
  const bool has_late_call = outcome_ || agenda_.needs_lease();
  went_cold_ = true;
  end_with(actors::Suspended{});
  if (has_late_call) wake_for_late_call(lock);
}

bool Journal::leave_slot() {
  if (!slot_) return attempt_->vacate_slot();
  slot_->set_value(actors::Suspended{});
  slot_.reset();
  return true;
}

void Journal::drop_from_memory() {
  services_->warm.remove(*this);
  leaving_ = services_->warm.note_leaving();
  evicted_ = true;
  went_cold_ = !wake_sent_;
  end_with(actors::Suspended{});
}

bool Journal::tend_warm(Lock& lock, Time now) {
  if (now >= evict_at_) {
    drop_from_memory();
    return true;
  }
  if (wake_sent_ || (!agenda_.needs_lease() && writes_.empty())) return false;
  // A thread of the user's own was busy outside any step, and has come with a call.
  wake_sent_ = true;
  std::vector<StepRequest> requests{runtime::WakeTask{}};
  transmit(lock, requests);
  return true;
}

void Journal::wake_for_late_call(Lock& lock) {
  went_cold_ = false;
  const auto lateness = std::chrono::ceil<runtime::Millis>(RealClock::now() - quiet_since_);
  if (!services_->late_calls.note(id_, lateness)) return;
  // The journal's own attempt may be stopped by now, and its link would then send nothing.
  const runtime::Grant& grant = attempt_->grant();
  const actors::Attempt unstopped{{.id = grant.id, .fence = grant.fence}};
  lock.unlock();
  services_->link(unstopped, {runtime::WakeTask{unstopped.grant().token()}});
  lock.lock();
}

actors::Outcome Journal::hand_to_slot(actors::Outcome outcome) {
  if (!first_attempt_->has_vacated_slot()) return outcome;
  // Shutdown waits for this thread until it has let go of the user's handler, at its very end.
  thread_local std::shared_ptr<const void> until_thread_ends;
  until_thread_ends = leaving_ ? std::exchange(leaving_, nullptr) : services_->warm.note_leaving();
  if (slot_) slot_->set_value(std::move(outcome));
  return actors::Suspended{};
}

}  // namespace muster::detail
