// The server counts a lease from when it applied the fetch or the heartbeat, which is some time
// after this side sent it. Counting from the sending therefore errs early, and the handler is told
// to stop before the job can go to anyone else, however late the answers are.

#include "actors/pool/lease_state.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "actors/pool/outcome.hpp"
#include "runtime/model/glob.hpp"
#include "runtime/model/text.hpp"

namespace muster::actors {

using runtime::Command;
using runtime::Error;
using runtime::ErrorCode;
using runtime::Grant;
using runtime::Instant;
using runtime::Millis;
using runtime::printable;
using runtime::Reply;

namespace {

std::string describe(const Grant& grant) {
  return "job=" + to_string(grant.id) + " queue=" + printable(grant.queue) +
         " attempt=" + std::to_string(grant.attempt);
}

/// A lease that cannot have lapsed yet was ended on purpose, as a task does when it suspends.
bool was_ended_on_purpose(const Error& error, Instant now, Instant held_until) {
  return error.code == ErrorCode::cancelled || (error.code == ErrorCode::stale && now < held_until);
}

void wake_by(LeaseState::Actions& actions, Instant time) {
  actions.wake_at = std::min(actions.wake_at.value_or(time), time);
}

CallId submit(LeaseState::Actions& actions, runtime::Operation operation) {
  actions.submit.push_back({.operation = std::move(operation)});
  return actions.submit.back().id;
}

}  // namespace

LeaseState::LeaseState(PoolOptions options, std::shared_ptr<const Clock> clock,
                       std::shared_ptr<Coordinator> coordinator, std::uint32_t number,
                       std::function<void()> wake)
    : options_(std::move(options)),
      clock_(std::move(clock)),
      wake_(std::move(wake)),
      coordinator_(std::move(coordinator)),
      handle_(coordinator_->join(number, wake_)),
      worker_name_(name_of_worker(options_.name)) {}

void LeaseState::worker_ready(std::optional<std::uint64_t> keeper) {
  has_worker_ = true;
  if (keeper) options_.with_record = runtime::WithRecord{*keeper};
}

void LeaseState::worker_leaving() { has_worker_ = false; }

void LeaseState::worker_lost(const std::string& reason) {
  has_worker_ = false;
  if (!held_) return;
  held_->attempt->stop(StopReason::restarted);
  auto stopped = held_->attempt->stop_reason();
  if (stopped == StopReason::restarted) stopped.reset();
  end_attempt(Failed{.error = "its worker died: " + reason, .crashed = true}, stopped);
}

void LeaseState::returned(const Attempt& attempt, Outcome outcome,
                          std::optional<StopReason> stopped, bool last) {
  if (!held_ || held_->attempt.get() != &attempt) return;  // From a thread that was left behind.
  if (last) has_worker_ = false;
  end_attempt(std::move(outcome), stopped);
}

void LeaseState::answered(CallId call, Reply reply) {
  if (fetch_ && fetch_->call == call) {
    const Instant sent = fetch_->at;
    fetch_.reset();
    fetched(sent, std::move(reply));
  } else if (held_ && held_->heartbeat && held_->heartbeat->call == call) {
    const Instant sent = held_->heartbeat->at;
    held_->heartbeat.reset();
    renewed(sent, reply);
  } else if (held_ && held_->show == call) {
    shown(reply);
  } else if (const auto found = std::find_if(reports_.begin(), reports_.end(),
                                             [&](const Report& each) { return each.call == call; });
             found != reports_.end()) {
    Report answered = std::move(*found);
    reports_.erase(found);
    reported(std::move(answered), reply);
  }
}

LeaseState::Actions LeaseState::decide() {
  Actions actions;
  if (held_) tend_job(actions);
  // No handler will come back with a job that it was never given.
  if (held_ && held_->stage != Stage::handed_over &&
      (!has_worker_ || held_->attempt->stop_reason())) {
    end_attempt(Released{}, std::nullopt);
  }
  tend_reports(actions);
  follow_coordinator(actions);
  return actions;
}

bool LeaseState::is_settled() const { return !fetch_ && !held_ && reports_.empty(); }

LeaseState::Actions LeaseState::last_will() {
  for (const Report& each : reports_) {
    spdlog::warn("{} outcome is unconfirmed; unless it arrives, the job's lease will lapse",
                 each.job);
  }
  if (held_) {
    stop_handler(StopReason::restarted, "its lease actor has died");
    end_attempt(Released{}, held_->attempt->stop_reason());
  }
  Actions actions;
  if (fetch_) actions.stop_waiting = fetch_->call;
  // Those under way too: nobody will hear if they fail, and a repeat is harmless.
  for (Report& each : reports_) submit(actions, std::move(each.command));
  reports_.clear();
  coordinator_->leave(handle_);
  return actions;
}

void LeaseState::fetched(Instant sent, Reply reply) {
  if (const auto* error = std::get_if<Error>(&reply)) return back_off(*error);
  back_in_touch();
  auto* leased = std::get_if<runtime::Leased>(&reply);
  if (leased == nullptr) return;
  for (Grant& grant : leased->grants) {
    if (has_worker_ && !held_) {
      take_next_turn(grant.queue);
      hold(std::move(grant), sent);
    } else {
      report(grant, runtime::Release{.job = grant.token(), .undelivered = true});
    }
  }
}

void LeaseState::hold(Grant grant, Instant sent) {
  const Millis left = std::min(grant.lease, options_.lease);
  // A fetch may wait for hours, so its sending says little about when the lease began. Such a
  // grant is taken to be due for renewal, and the first heartbeat then gives the true time.
  const Instant from = std::max(sent, clock_->now() - left / 3);
  held_ = Held{.attempt = std::make_shared<Attempt>(std::move(grant), clock_, wake_),
               .renew_at = std::min(from + left / 3, clock_->now() + options_.pace.heartbeat),
               .stop_at = from};
  extend(from, left);

  const Grant& job = held_->attempt->grant();
  held_->attempt->keep_share(coordinator_->reserve(job.scheduling->needs));
  if (options_.shares_crashes && job.tally.lapses > 0) held_->stage = Stage::suspect;
}

/// A fetch of one job takes from the first queue that has any, so the one that gave goes last.
void LeaseState::take_next_turn(const std::string& served) {
  std::vector<std::string>& queues = options_.queues;
  const auto giver = std::find_if(queues.begin(), queues.end(), [&](const std::string& queue) {
    return options_.match ? runtime::matches_glob(queue, served) : queue == served;
  });
  if (giver != queues.end()) std::rotate(giver, giver + 1, queues.end());
}

void LeaseState::shown(const Reply& reply) {
  const auto* job = std::get_if<runtime::JobInfo>(&reply);
  if (job == nullptr || job->attempt < job->attempts) {
    held_->stage = Stage::cleared;
  } else if (coordinator_->begin_apart(handle_)) {
    held_->apart = true;
    held_->stage = Stage::waits_to_run_apart;
    spdlog::info("{} runs apart: its lease has lapsed before, and this is its last attempt",
                 describe(held_->attempt->grant()));
  } else {
    // To keep it while the other runs would be to share that one's crash.
    end_attempt(Released{}, std::nullopt);
  }
}

void LeaseState::renewed(Instant sent, const Reply& reply) {
  if (const auto* renewal = std::get_if<runtime::Renewed>(&reply)) {
    back_in_touch();
    if (renewal->at_most_once) held_->attempt->mark_at_most_once();
    extend(sent, std::min(renewal->left, options_.lease));
  } else if (const auto* error = std::get_if<Error>(&reply)) {
    if (is_lease_gone(*error)) return ended_by_server(*error);
    back_off(*error);
    held_->renew_at = std::min(retry_at_, clock_->now() + options_.lease / 10);
  }
}

void LeaseState::ended_by_server(const Error& error) {
  held_->ended = true;
  if (!was_ended_on_purpose(error, clock_->now(), held_->stop_at)) {
    return stop_handler(StopReason::stale, "it is no longer this worker's");
  }
  Attempt& attempt = *held_->attempt;
  attempt.stop(error.code == ErrorCode::cancelled ? StopReason::cancelled : StopReason::stale);
  if (!attempt.stop_reason()) return;  // Its task has suspended, and its handler waits in memory.
  spdlog::info("{} is asked to stop: {}", describe(attempt.grant()), printable(error.message));
}

void LeaseState::extend(Instant from, Millis left) {
  held_->near_max_run = left < options_.lease;
  // Near max-run the margin is taken from time that the job was promised, so it is kept small.
  const Millis margin = held_->near_max_run ? std::min(left / 10, Millis{100}) : left / 10;
  held_->stop_at = std::max(held_->stop_at, from + left - margin);
}

void LeaseState::reported(Report report, const Reply& reply) {
  const auto* error = std::get_if<Error>(&reply);
  if (error == nullptr) {
    back_in_touch();
    return log_accepted(report.job, report.command, reply);
  }
  if (is_transient(*error)) {
    back_off(*error);
    report.repeated = true;
  } else if (was_ended_on_purpose(*error, clock_->now(), report.held_until)) {
    return spdlog::debug("{} needs no outcome: {}", report.job, printable(error->message));
  } else if (auto failure = in_place_of(report.command, *error);
             failure && !is_lease_gone(*error)) {
    report.command = std::move(*failure);
  } else {
    // A repeat is stale if the try before it was applied after all.
    return spdlog::log(report.repeated ? spdlog::level::info : spdlog::level::warn,
                       "{} outcome was refused: {} {}", report.job, name(error->code),
                       printable(error->message));
  }
  report.call.reset();
  reports_.push_back(std::move(report));
}

void LeaseState::tend_job(Actions& actions) {
  Held& held = *held_;
  Attempt& attempt = *held.attempt;
  const Instant now = clock_->now();
  if (held.stage == Stage::suspect && !held.show) {
    held.show = submit(actions, runtime::Query{runtime::ShowJob{attempt.grant().id}});
  }

  if (options_.stall_timeout) {
    const Instant stalled_at = attempt.last_progress() + *options_.stall_timeout;
    if (stalled_at > now) {
      wake_by(actions, stalled_at);
    } else if (stalled_at <= held.stop_at) {
      stop_handler(StopReason::stalled, "it reports no progress");
    }
  }
  if (held.stop_at > now) {
    wake_by(actions, held.stop_at);
  } else if (held.near_max_run) {
    stop_handler(StopReason::max_run, "it has reached its max-run");
  } else {
    stop_handler(StopReason::out_of_touch, "its lease could not be renewed in time");
  }

  // Renewals go on while a handler is stopping, so that its job does not start elsewhere too soon.
  if (held.ended || held.heartbeat) return;
  const bool early = attempt.has_progress() && !retry_delay_;
  const Instant due = early ? std::min(held.renew_at, progress_at_) : held.renew_at;
  if (due > now) return wake_by(actions, due);
  runtime::Heartbeat heartbeat{attempt.grant().token(), options_.lease, attempt.take_progress()};
  if (heartbeat.progress) progress_at_ = now + options_.pace.progress;
  // The slots beat in step, so that their heartbeats share a log entry.
  const Millis period = options_.pace.heartbeat;
  held.renew_at = now + options_.lease / 3;
  if (period < options_.lease / 3) held.renew_at = now + period - now.time_since_epoch() % period;
  held.heartbeat = Sent{submit(actions, Command{std::move(heartbeat)}), now};
}

void LeaseState::tend_reports(Actions& actions) {
  for (Report& each : reports_) {
    if (each.call) continue;
    if (!each.log_guard && std::holds_alternative<runtime::Fail>(each.command)) {
      each.log_guard = std::make_shared<FailureLogGuard>(each.token.id);
    }
    if (each.repeated && retry_at_ > clock_->now()) {
      wake_by(actions, retry_at_);
    } else {
      each.call = submit(actions, each.command);
    }
  }
}

bool LeaseState::wants_job(Actions& actions) const {
  const auto is_repeated = [](const Report& each) { return each.repeated; };
  if (!has_worker_ || fetch_ || held_) return false;
  if (std::any_of(reports_.begin(), reports_.end(), is_repeated)) return false;
  if (retry_at_ <= clock_->now()) return true;
  wake_by(actions, retry_at_);
  return false;
}

void LeaseState::follow_coordinator(Actions& actions) {
  const auto is_at = [&](Stage stage) { return held_ && held_->stage == stage; };
  Coordinator::Instructions instructions = coordinator_->report(
      handle_, {.wants_job = wants_job(actions),
                .fetching = fetch_.has_value(),
                .busy = held_ || !reports_.empty(),
                .exposed = fetch_ || !reports_.empty() || is_at(Stage::suspect),
                .waits_to_run_apart = is_at(Stage::waits_to_run_apart)});
  if (held_ && (instructions.run_apart || held_->stage == Stage::cleared)) {
    held_->stage = Stage::handed_over;
    actions.start = held_->attempt;
  }
  if (fetch_ && (instructions.stop_fetching || !has_worker_) &&
      !std::exchange(fetch_stopped_, true)) {
    actions.stop_waiting = fetch_->call;
  }
  if (instructions.fetch) send_fetch(actions, std::move(*instructions.fetch));
}

void LeaseState::send_fetch(Actions& actions, runtime::Offers offers) {
  runtime::Fetch fetch{.lease = {.queues = options_.queues,
                                 .duration = options_.lease,
                                 .fenced = true,
                                 .worker = worker_name_},
                       .match = options_.match};
  if (options_.with_record) fetch.lease.with_record = *options_.with_record;
  if (!offers.empty()) fetch.lease.offers = std::move(offers);
  fetch_ = Sent{submit(actions, std::move(fetch)), clock_->now()};
  fetch_stopped_ = false;
}

void LeaseState::stop_handler(StopReason reason, const char* why) {
  Attempt& attempt = *held_->attempt;
  if (attempt.stop_reason()) return;
  attempt.stop(reason);
  spdlog::warn("{} is asked to stop: {}", describe(attempt.grant()), why);
}

void LeaseState::end_attempt(Outcome outcome, std::optional<StopReason> stopped) {
  const Held held = std::move(*held_);
  held_.reset();
  if (held.apart) coordinator_->end_apart(handle_);
  // A handler that has begun keeps its share until it returns, even if it has been abandoned.
  const bool begun = held.attempt->has_begun();
  if (!begun) held.attempt->release_share();
  if (held.ended || std::holds_alternative<Suspended>(outcome)) return;
  const Grant& grant = held.attempt->grant();
  if (!begun) {
    return report(grant, runtime::Release{.job = grant.token(), .undelivered = true});
  }
  if (stopped) outcome = outcome_of(*stopped, options_);
  if (auto command = to_command(grant.token(), std::move(outcome))) {
    report(grant, std::move(*command), held.stop_at);
  }
}

void LeaseState::report(const Grant& grant, Command command, Instant held_until) {
  reports_.push_back({.command = std::move(command),
                      .token = grant.token(),
                      .held_until = held_until,
                      .job = describe(grant)});
}

void LeaseState::back_off(const Error& error) {
  if (!retry_delay_) {
    spdlog::warn("pool={} will keep trying after {} {}", printable(options_.name), name(error.code),
                 printable(error.message));
  }
  const Pace& pace = options_.pace;
  retry_delay_ = retry_delay_ ? std::min(*retry_delay_ * 2, pace.retry_max) : pace.retry_min;
  retry_at_ = clock_->now() + *retry_delay_;
}

void LeaseState::back_in_touch() {
  if (retry_delay_) spdlog::info("pool={} is back in touch", printable(options_.name));
  retry_delay_.reset();
  retry_at_ = Instant::min();
}

}  // namespace muster::actors
