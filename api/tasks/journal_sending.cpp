// How a journal's threads block, send for each other, and get their answers.

#include <algorithm>
#include <system_error>
#include <utility>

#include "api/tasks/errors.hpp"
#include "api/tasks/journal.hpp"

namespace muster::detail {
namespace {

using runtime::Millis;

/// How long writes wait for an exchange to ride in.
constexpr Millis flush_delay{3};

/// Waits beside a running action are asked about again after a quarter of the time so far.
constexpr Millis shortest_poll{20};
constexpr Millis longest_poll{1'000};

/// How long a branch has to come to its next call before the others go on without it. The order in
/// which branches run matters only to the positions of writes.
constexpr Millis settle_time{2};
constexpr Millis settle_time_with_writes{50};

/// Of writes, results and waits.
int count_parts(const runtime::Exchange& exchange) {
  const bool has_results =
      !exchange.values.empty() || !exchange.checkpoints.empty() || !exchange.failures.empty();
  return (exchange.writes.empty() ? 0 : 1) + (has_results ? 1 : 0) +
         (exchange.waits.empty() ? 0 : 1);
}

}  // namespace

bool Journal::block(Lock& lock, Caller& caller) {
  caller.frame = Frame::current(*this);
  const bool is_side_call = caller.kind == Call::Kind::requests || caller.kind == Call::Kind::flush;
  if (caller.frame != nullptr && !is_side_call) std::erase(unsettled_, caller.frame->branch());
  if (caller.rests()) --busy_;
  agenda_.add(caller);
  while (caller.stage != Call::Stage::done) {
    notice_stop();
    const Time now = RealClock::now();
    deliver(now);
    if (caller.stage == Call::Stage::done || must_give_up(caller)) break;
    if (!send_next(lock, now)) sleep(lock, caller, now);
  }
  agenda_.remove(caller);
  const bool done = caller.stage == Call::Stage::done;
  if (caller.rests() && !done) ++busy_;
  wake_timekeeper();
  return done;
}

void Journal::await_answer(Lock& lock, Caller& caller) {
  if (!block(lock, caller)) interrupt(lock);
  if (!caller.refusal) return;
  if (settle_by(*caller.refusal)) interrupt(lock);
  throw to_public(*caller.refusal);
}

bool Journal::must_give_up(const Caller& caller) const {
  if (caller.stage == Call::Stage::in_flight) return false;
  if (phase_ == Phase::over) return true;
  if (caller.is_result() || caller.kind >= Call::Kind::flush) return false;
  if (outcome_) return true;
  return caller.kind == Call::Kind::wait && caller.stage != Call::Stage::answered &&
         caller.frame != nullptr && caller.frame->is_cancelled();
}

void Journal::sleep(Lock& lock, Caller& caller, Time now) {
  const auto is_woken = [&] { return caller.woken; };
  caller.woken = false;
  if (agenda_.oldest_blocked() != &caller) {
    wake_timekeeper();
  } else if (!sending_) {
    caller.changed.wait_until(lock, first_attempt_->stop_token(), next_deadline(now), is_woken);
    return;
  }
  caller.changed.wait(lock, is_woken);
}

Journal::Time Journal::next_deadline(Time now) const {
  Time next = now + std::chrono::hours{1};
  const auto consider = [&](bool applies, Time time) {
    if (applies && time > now) next = std::min(next, time);
  };
  const bool asks = phase_ == Phase::leased && agenda_.has_waits();
  consider(asks, poll_at_);
  consider(asks, active_at_ + linger_);
  consider(!is_settled(now), settled_by_);
  consider(!writes_.empty(), flush_at_);
  consider(phase_ == Phase::warm, evict_at_);
  return next;
}

void Journal::deliver(Time now) {
  if (now >= settled_by_) unsettled_.clear();
  for (Call* call : agenda_.calls()) {
    auto& caller = static_cast<Caller&>(*call);
    if (caller.stage != Call::Stage::done && needs_no_turn(caller)) hand_over(caller, now);
  }
  // Branches get their answers one at a time, so that a replay runs them in the same order.
  while (is_settled(now)) {
    Call* next = agenda_.next_answer();
    if (next == nullptr) break;
    hand_over(static_cast<Caller&>(*next), now);
  }
}

bool Journal::needs_no_turn(const Caller& caller) const {
  switch (caller.kind) {
    case Call::Kind::start: return phase_ == Phase::leased;
    case Call::Kind::flush: return writes_.empty();
    case Call::Kind::end:
      return phase_ == Phase::leased && !sending_ && writes_.empty() &&
             (actions_ == 0 || std::holds_alternative<actors::Finished>(*outcome_));
    case Call::Kind::requests: return caller.stage == Call::Stage::answered;
    case Call::Kind::value:
    case Call::Kind::checkpoint:
    case Call::Kind::failure:
    case Call::Kind::wait:
    case Call::Kind::replay: break;
  }
  return caller.stage == Call::Stage::answered &&
         (caller.frame == nullptr || caller.frame->branch() == nullptr);
}

void Journal::hand_over(Caller& caller, Time now) {
  const bool has_entry = caller.stage == Call::Stage::answered && !caller.refusal &&
                         caller.kind != Call::Kind::requests;
  caller.stage = Call::Stage::done;
  if (caller.rests()) ++busy_;
  if (caller.kind != Call::Kind::flush) active_at_ = now;
  if (has_entry) {
    // Each checkpoint takes the place of the last, so a loop's do not add up.
    if (caller.kind == Call::Kind::checkpoint) caller.entry.value.reset();
    note_delivered(caller.entry, caller.frame);
    if (caller.frame != nullptr) mark_unsettled(caller.frame->branch(), now);
  }
  caller.wake();
}

void Journal::mark_unsettled(const Frame* branch, Time now) {
  if (branch != nullptr) unsettled_.push_back(branch);
  settled_by_ = now + (writes_.uses_positions() ? settle_time_with_writes : settle_time);
}

bool Journal::is_settled(Time now) const {
  return now >= settled_by_ || (unsettled_.empty() && starting_ == 0);
}

bool Journal::send_next(Lock& lock, Time now) {
  if (sending_ || phase_ == Phase::over) return false;
  if (phase_ == Phase::warm) return tend_warm(lock, now);

  Call* requests = outcome_ ? nullptr : agenda_.oldest_unsent(Call::Kind::requests);
  // The version goes first: a task that had a child and no version would pass for an old one.
  if (requests != nullptr && !agenda_.has_version()) {
    send_requests(lock, *requests);
    return true;
  }
  const bool flushes = !writes_.empty() && (now >= flush_at_ || writes_.is_full() || outcome_);
  const bool has_results = agenda_.has_results() || requests != nullptr;
  const bool asks = !outcome_ && agenda_.has_waits() && is_settled(now);
  const bool quiet = asks && busy_ <= 0 && agenda_.has_only_waits() && now >= active_at_ + linger_;
  const bool polls =
      asks && (agenda_.oldest_unsent(Call::Kind::wait) != nullptr || now >= poll_at_);
  if (!flushes && !has_results && !quiet && !polls) return false;

  runtime::Exchange exchange{.writes = writes_.next_batch()};
  const auto has_room = [&] { return !sends_apart_ || count_parts(exchange) == 0; };
  if (has_room() && (has_results || !sends_apart_)) agenda_.add_results_to(exchange);
  if (has_room() && asks) agenda_.add_waits_to(exchange);
  exchange.suspend = quiet && !exchange.waits.empty() && exchange.writes.size() == writes_.size();
  send_exchange(lock, std::move(exchange));
  return true;
}

void Journal::send_requests(Lock& lock, Call& call) {
  call.stage = Call::Stage::in_flight;
  call.replies = transmit(lock, call.requests);
  if (call.replies.size() != call.requests.size()) {
    call.stage = Call::Stage::unsent;
    end_with(actors::Released{});
    return wake_all();
  }
  call.stage = Call::Stage::answered;
  for (const runtime::Reply& reply : call.replies) {
    const auto* refusal = std::get_if<runtime::Error>(&reply);
    if (refusal != nullptr && !call.refusal) call.refusal = *refusal;
  }
}

void Journal::send_exchange(Lock& lock, runtime::Exchange unsent) {
  std::vector<StepRequest> requests;
  auto& exchange = std::get<runtime::Exchange>(requests.emplace_back(std::move(unsent)));
  exchange.number = ++exchanges_;
  exchange.progress = progress_.for_exchange(exchange.suspend);
  if (exchange.suspend) begin_suspending(exchange);

  std::vector<runtime::Reply> replies = transmit(lock, requests);
  runtime::Reply* reply = replies.empty() ? nullptr : &replies.front();
  bool suspended = false;
  if (auto* applied = std::get_if<runtime::Exchanged>(reply)) {
    suspended = applied->suspended;
    exchanged(exchange, std::move(*applied));
  } else if (const auto* refusal = std::get_if<runtime::Error>(reply)) {
    // STALE is also the answer to a repeat of an exchange that has suspended the task.
    suspended = exchange.suspend && refusal->code == runtime::ErrorCode::stale;
    if (suspended) exchanged(exchange, {});
    if (!suspended) exchange_refused(exchange, *refusal);
  } else {
    agenda_.recall(exchange);
    end_with(actors::Released{});
  }
  // An older cluster suspends a task at its first wait, whatever else it is doing.
  if (suspended && !exchange.suspend) end_with(actors::Suspended{});
  // Calls cannot give up while they are in flight.
  for (Call* call : agenda_.calls()) {
    if (auto& caller = static_cast<Caller&>(*call); must_give_up(caller)) caller.wake();
  }
  if (exchange.suspend) end_suspending(lock, suspended);
}

void Journal::exchanged(runtime::Exchange& exchange, runtime::Exchanged reply) {
  writes_.drop(exchange.writes.size());
  const bool answered_wait = agenda_.landed(exchange, std::move(reply.entries));
  if (exchange.waits.empty()) return;
  // An exchange answers one wait, so others may be ready too.
  poll_at_ = RealClock::now();
  if (answered_wait) return;
  const auto waited = std::chrono::ceil<Millis>(poll_at_ - waiting_since_);
  const Millis pause = std::clamp(waited / 4, shortest_poll, longest_poll);
  poll_at_ += std::clamp(reply.due_in.value_or(pause), Millis{1}, pause);
}

void Journal::exchange_refused(runtime::Exchange& exchange, const runtime::Error& refusal) {
  // It is refused whole. Sent apart, a full stream or a bad wait costs no step its result.
  if (count_parts(exchange) > 1) {
    sends_apart_ = true;
    return agenda_.recall(exchange);
  }
  writes_.drop(exchange.writes.size());
  const bool has_callers = agenda_.refuse(refusal);
  if (settle_by(refusal) || has_callers) return;
  if (outcome_ && std::holds_alternative<actors::Finished>(*outcome_)) outcome_.reset();
  const char* what = exchange.writes.empty() ? "its version" : "a write to a stream";
  set_outcome(actors::Failed{.error = std::string{what} + " was refused: " + refusal.message});
}

std::vector<runtime::Reply> Journal::transmit(Lock& lock, std::vector<StepRequest>& requests) {
  const std::shared_ptr<const actors::Attempt> attempt = attempt_;
  for (StepRequest& request : requests) {
    std::visit(
        [&](auto& each) {
          if constexpr (requires { each.job; }) each.job = attempt->grant().token();
        },
        request);
  }
  sending_ = true;
  lock.unlock();
  // Other threads' calls are in flight, so not even a lack of memory may unwind this one.
  std::vector<runtime::Reply> replies;
  try {
    const Time sent = RealClock::now();
    replies = services_->link(*attempt, requests);
    const auto* answer =
        std::get_if<runtime::Exchanged>(replies.empty() ? nullptr : replies.data());
    if (answer != nullptr) std::this_thread::sleep_until(sent + answer->pause);
  } catch (const std::exception&) {
    replies.clear();
  }
  lock.lock();
  sending_ = false;
  return replies;
}

void Journal::start_flusher() {
  flush_at_ = RealClock::now() + flush_delay;
  try {
    std::thread{[self = shared_from_this()] { self->flush(); }}.detach();
    has_flusher_ = true;
  } catch (const std::system_error&) {
    wake_timekeeper();  // The writes then wait for the next call, or for the end of the run.
  }
}

void Journal::flush() {
  Lock lock{mutex_};
  while (!writes_.empty()) {
    Caller caller{{.kind = Call::Kind::flush}};
    if (!block(lock, caller)) break;
    flush_at_ = RealClock::now() + flush_delay;
  }
  has_flusher_ = false;
}

void Journal::wake_timekeeper() {
  if (Call* call = agenda_.oldest_blocked()) static_cast<Caller*>(call)->wake();
}

void Journal::wake_all() {
  for (Call* call : agenda_.calls()) static_cast<Caller*>(call)->wake();
}

}  // namespace muster::detail
