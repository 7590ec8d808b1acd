#include "cli/keep/kept_child.hpp"

#include <spdlog/spdlog.h>
#include <sys/eventfd.h>

#include <algorithm>

#include "cli/worker/programs.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

using namespace std::chrono_literals;
using actors::StopReason;
using runtime::Millis;

/// For a child to ask for a job, at its start or after the last. It is within a slot's patience.
constexpr Millis ask_timeout = 55s;
/// A job that the child has not asked for by then is handed back, for one that does ask.
constexpr Millis delivery_timeout = 1s;
/// How soon an idle child notices a rollout.
constexpr Millis idle_look = 250ms;
constexpr Millis receipt_delay = 5ms;
constexpr const char* outdated = "replaced after SIGHUP";

}  // namespace

KeptChild::KeptChild(std::shared_ptr<KeepSettings> settings)
    : settings_(std::move(settings)), woken_(eventfd(0, EFD_CLOEXEC)) {
  if (!woken_) throw std::system_error{supervisors::last_error()};
  generation_ = settings_->rollout.note_starting();
  const std::error_code error = keeper_.run(
      {.argv = settings_->argv,
       .environment = {{"MUSTER_SOCKET", socket_.path()}, {"MUSTER_SERVER", settings_->servers}}});
  if (error) {
    settings_->rollout.note_gap();
    throw std::runtime_error{cannot_run(settings_->argv.front(), error.message())};
  }
  server_ = std::jthread{[this] { serve(); }};
}

KeptChild::~KeptChild() {
  Lock lock{mutex_};
  on_end_ = nullptr;
  session_.dismiss();
  flush();
  const Millis patience = is_ready_ ? settings_->stop_timeout : 0ms;
  if (!changed_.wait_for(lock, settings_->hurry, patience, [this] { return exit_.has_value(); }))
    kill(lock, is_ready_ ? "it has not exited when it was told to" : "");
  if (!is_ready_ || is_outdated_) settings_->rollout.note_gap();
}

void KeptChild::await_ready() {
  Lock lock{mutex_};
  if (is_ready_) return;
  changed_.wait_until(lock, settings_->draining, born_ + ask_timeout,
                      [this] { return session_.keeper() || exit_; });
  if (settings_->draining.stop_requested()) return;
  const std::string child = "the child '" + runtime::printable(settings_->argv.front()) + "' ";
  if (exit_ && !session_.keeper()) {
    throw std::runtime_error{child + "ended with " + exit_->describe() +
                             " before it sent GETJOB to MUSTER_SOCKET"};
  }
  if (!session_.keeper()) {
    throw std::runtime_error{child + "has sent no GETJOB to MUSTER_SOCKET within " +
                             runtime::format_duration(ask_timeout)};
  }
  is_ready_ = true;
  free_since_ = RealClock::now();
  settings_->rollout.note_ready();
  detail::Recycling& recycling = settings_->recycling;
  life_ = recycling.begin_life(recycling.measure(socket_.asker()), actors::Clock{}.now());
}

actors::Outcome KeptChild::run(actors::Attempt& attempt) {
  const auto notify = [this] {
    const Lock lock{mutex_};
    changed_.notify_all();
  };
  const std::stop_callback on_hurry{settings_->hurry, [&] { attempt.stop(StopReason::shutdown); }};
  const std::stop_callback on_stop{attempt.stop_token(), notify};
  Lock lock{mutex_};
  session_.offer(attempt);
  const bool is_delivered = await_delivery(lock);
  if (is_delivered) await_outcome(lock, attempt);
  std::optional<actors::Outcome> outcome = session_.withdraw();
  if (!is_delivered) return actors::Released{.undelivered = true};
  free_since_ = RealClock::now();
  // The reason decides what becomes of the job, even if the child has taken its lease for lost.
  if (outcome) return attempt.stop_reason() ? actors::Released{} : std::move(*outcome);
  return killed_for_.empty() ? outcome_of_exit(lock) : actors::Released{};
}

std::optional<std::string> KeptChild::reason_to_retire() {
  const Lock lock{mutex_};
  if (exit_) return killed_for_.empty() ? "its child ended with " + exit_->describe() : killed_for_;
  is_outdated_ = is_outdated_ || settings_->rollout.take_turn(generation_);
  if (is_outdated_) return outdated;
  detail::Recycling& recycling = settings_->recycling;
  return recycling.after_job(life_, recycling.measure(socket_.asker()), actors::Clock{}.now());
}

std::optional<std::uint64_t> KeptChild::keeper() const {
  const Lock lock{mutex_};
  return session_.keeper();
}

void KeptChild::watch(const std::function<void(actors::WorkerEnding)>& on_end) {
  const Lock lock{mutex_};
  on_end_ = on_end;
  if (exit_) report_exit();
}

void KeptChild::serve() {
  const std::stop_callback on_drain{settings_->draining, [this] {
                                      const Lock lock{mutex_};
                                      session_.tell_to_drain();
                                      flush();
                                    }};
  enum Source : std::uint8_t { ended, woken, socket };
  Lock lock{mutex_};
  // What a child has sent before it ended still counts, so that is read to its end.
  for (bool has_ended = false, has_news = false;;) {
    std::vector<pollfd> sources{{has_ended ? -1 : keeper_.ended_descriptor(), POLLIN},
                                {woken_.get(), POLLIN}};
    socket_.watch(sources);
    const Millis patience = has_ended ? 0ms : socket_.holds_back() ? receipt_delay : idle_look;
    lock.unlock();
    if (has_news) changed_.notify_all();  // Only now, or it would wake to wait for the lock.
    const int events = poll(sources.data(), sources.size(), static_cast<int>(patience.count()));
    if (eventfd_t wakes = 0; sources[woken].revents != 0) eventfd_read(woken_.get(), &wakes);
    lock.lock();
    if (has_ended && events == 0) break;
    has_ended |= sources[ended].revents != 0;
    if (has_ended) session_.dismiss();
    socket_.serve(std::span{sources}.subspan(socket));
    if (events == 0) look_for_turn();
    has_news = events > 0;
  }
  lock.unlock();
  const supervisors::ProcessExit exit = keeper_.wait();
  lock.lock();
  exit_ = exit;
  changed_.notify_all();
  report_exit();
}

void KeptChild::report_exit() const {
  if (!on_end_) return;
  const supervisors::ProcessExit exit = exit_.value_or(supervisors::ProcessExit{});
  on_end_({.reason = "its child ended with " + exit.describe(),
           .crashed = !exit.succeeded() && !was_told_to_stop(exit),
           .premature = life_.jobs == 0});
}

void KeptChild::flush() {
  if (socket_.catch_up()) eventfd_write(woken_.get(), 1);
}

void KeptChild::look_for_turn() {
  if (!on_end_ || is_outdated_ || session_.has_job()) return;
  is_outdated_ = settings_->rollout.take_turn(generation_);
  if (is_outdated_) on_end_({outdated});
}

bool KeptChild::await_delivery(Lock& lock) {
  if (exit_ || is_outdated_) return false;
  flush();
  changed_.wait_for(lock, delivery_timeout, [this] { return session_.is_delivered() || exit_; });
  if (session_.is_delivered()) return true;
  if (!exit_ && RealClock::now() > free_since_ + ask_timeout)
    kill(lock, "it has asked for no job for " + runtime::format_duration(ask_timeout));
  return session_.is_delivered();
}

void KeptChild::await_outcome(Lock& lock, const actors::Attempt& attempt) {
  const auto is_over = [this] { return session_.has_outcome() || exit_; };
  changed_.wait(lock, [&] { return is_over() || attempt.stop_reason(); });
  if (is_over()) return;
  const StopReason reason = attempt.stop_reason().value_or(StopReason::shutdown);
  session_.tell_to_stop(reason);
  flush();
  // A job that is about to be another worker's, or already is, must not run here as well.
  const bool is_its_own = reason == StopReason::shutdown || reason == StopReason::cancelled;
  const Millis patience = is_its_own ? settings_->stop_timeout
                                     : std::min(settings_->stop_timeout, settings_->lease / 20);
  if (changed_.wait_for(lock, patience, is_over)) return;
  kill(lock, fmt::format("job {} has not stopped within {}", to_string(attempt.grant().id),
                         runtime::format_duration(patience)));
}

void KeptChild::kill(Lock& lock, const std::string& why) {
  if (!why.empty()) spdlog::warn("killing the child {}: {}", keeper_.pid(), why);
  killed_for_ = "its child was killed: " + why;
  keeper_.kill();
  changed_.wait(lock, [this] { return exit_.has_value(); });
}

actors::Outcome KeptChild::outcome_of_exit(Lock& lock) const {
  const supervisors::ProcessExit exit = exit_.value_or(supervisors::ProcessExit{});
  lock.unlock();
  if (was_stopped_with_worker(exit, settings_->draining)) return actors::Released{};
  return actors::Failed{.error = "the child ended with " + exit.describe(), .crashed = true};
}

}  // namespace muster::cli
