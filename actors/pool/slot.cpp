#include "actors/pool/slot.hpp"

#include <algorithm>
#include <caf/actor_system.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/send.hpp>
#include <chrono>
#include <set>
#include <system_error>

#include "actors/pool/lease_state.hpp"
#include "actors/pool/outcome.hpp"
#include "muster/supervisors/reasons.hpp"
#include "runtime/model/overloaded.hpp"

namespace muster::actors {
namespace {

using runtime::Overloaded;
using RealClock = std::chrono::steady_clock;

using MailAtom = caf::atom_constant<caf::atom("mail")>;
using TimerAtom = caf::atom_constant<caf::atom("timer")>;
using GraceAtom = caf::atom_constant<caf::atom("grace")>;
using OverdueAtom = caf::atom_constant<caf::atom("overdue")>;
using UnmadeAtom = caf::atom_constant<caf::atom("unmade")>;
using LeaveAtom = caf::atom_constant<caf::atom("leave")>;

/// A worker that ends before it has taken a job is replaced no more often than this.
constexpr std::chrono::seconds shortest_idle_life{1};

std::function<void()> waker(caf::event_based_actor* actor) {
  return [handle = caf::actor_cast<caf::actor>(actor)] { caf::anon_send(handle, MailAtom::value); };
}

/// Carries out what `LeaseState` decides.
class LeaseActor : public caf::event_based_actor {
 public:
  LeaseActor(caf::actor_config& config, std::shared_ptr<const SlotSettings> settings,
             std::uint32_t number, const std::shared_ptr<LeaseInbox>& inbox)
      : event_based_actor(config),
        settings_(std::move(settings)),
        inbox_(inbox),
        state_(settings_->options, settings_->clock, settings_->coordinator, number,
               [inbox] { inbox->post(to_lease::Look{}); }) {}

  caf::behavior make_behavior() override {
    supervisors::keep_exception_text(*this);
    // Its worker has drained by now. What is left is to hear that the last outcome was stored.
    set_exit_handler([this](caf::exit_msg&) {
      stopping_ = true;
      state_.worker_leaving();
      turn();
    });
    inbox_->open(waker(this));
    return {[this](MailAtom) { turn(); },
            [this](TimerAtom) {
              timers_.erase(timers_.begin());
              turn();
            }};
  }

  void on_exit() override {
    for (to_lease::Event& event : inbox_->close()) hear(event);
    carry_out(state_.last_will());
    thread_.reset();
    settings_.reset();
  }

 private:
  void turn() {
    std::vector<to_lease::Event> events = inbox_->take();
    for (to_lease::Event& event : events) hear(event);
    carry_out(state_.decide());
    if (stopping_ && state_.is_settled()) quit(supervisors::shutdown_reason());
  }

  void hear(to_lease::Event& event) {
    using namespace to_lease;
    std::visit(
        Overloaded{[&](WorkerReady& ready) {
                     thread_ = std::move(ready.thread);
                     state_.worker_ready(ready.keeper);
                   },
                   [&](WorkerLeaving&) { state_.worker_leaving(); },
                   [&](WorkerLost& lost) { state_.worker_lost(lost.reason); },
                   [&](Returned& run) {
                     state_.returned(*run.attempt, std::move(run.outcome), run.stopped, run.last);
                   },
                   [&](Answered& answer) { state_.answered(answer.call, std::move(answer.reply)); },
                   [](Look&) {}},
        event);
  }

  void carry_out(LeaseState::Actions actions) {
    Broker& broker = *settings_->broker;
    if (actions.start) thread_->give(std::move(actions.start));
    if (actions.stop_waiting) broker.stop_waiting(*actions.stop_waiting);
    std::vector<Call> calls;
    for (LeaseState::Request& request : actions.submit) calls.push_back(to_call(request));
    if (!calls.empty()) broker.submit(std::move(calls));
    if (actions.wake_at) wake_at(*actions.wake_at);
  }

  Call to_call(LeaseState::Request& request) const {
    Call call{.id = request.id};
    call.operations.push_back(std::move(request.operation));
    // The broker calls it, and so is still there.
    call.done = [inbox = inbox_, broker = settings_->broker.get(),
                 id = request.id](std::vector<runtime::Reply> replies) {
      to_lease::Event event = to_lease::Answered{id, std::move(replies.front())};
      if (inbox->post(std::move(event))) return;
      // NOLINTNEXTLINE(bugprone-use-after-move): a closed inbox leaves the event as it was.
      release_undelivered(*broker, std::get<to_lease::Answered>(event).reply);
    };
    return call;
  }

  /// CAF cannot cancel a timer, so one is set only if none comes sooner. One for each job would
  /// keep memory for as long as the lease, however quick the job.
  void wake_at(runtime::Instant time) {
    const runtime::Micros delay = std::clamp<runtime::Micros>(
        time - settings_->clock->now(), runtime::Micros{0}, std::chrono::minutes{1});
    const auto due = RealClock::now() + delay;
    if (!timers_.empty() && *timers_.begin() <= due + std::chrono::milliseconds{1}) return;
    timers_.insert(due);
    delayed_send(this, delay, TimerAtom::value);
  }

  std::shared_ptr<const SlotSettings> settings_;
  std::shared_ptr<LeaseInbox> inbox_;
  LeaseState state_;
  std::shared_ptr<HandlerThread> thread_;
  std::set<RealClock::time_point> timers_;
  bool stopping_ = false;
};

/// Stands in for a `HandlerThread` in the tree. It never blocks, so a kill takes effect at once,
/// whatever the handler is doing. Its timers concern threads, not jobs, and so run on real time.
class WorkerActor : public caf::event_based_actor {
 public:
  WorkerActor(caf::actor_config& config, std::shared_ptr<const SlotSettings> settings,
              std::shared_ptr<LeaseInbox> lease, const supervisors::ChildContext& context,
              bool rebuilding)
      : event_based_actor(config),
        settings_(std::move(settings)),
        lease_(std::move(lease)),
        ready_(context.ready),
        rebuilding_(rebuilding),
        thread_(std::make_shared<HandlerThread>(observer(), settings_->stragglers)) {}

  caf::behavior make_behavior() override {
    supervisors::keep_exception_text(*this);
    set_exit_handler([this](caf::exit_msg&) { drain(); });
    inbox_->open(waker(this));
    if (rebuilding_) {
      // A failed start would fail every supervisor that is being rebuilt above it, up to the node.
      // As a crash it stays within the slot, which tries again with backoff.
      ready_();
      delayed_send(this, worker_start_timeout, UnmadeAtom::value);
    }
    if (auto refusal = start_thread()) inbox_->post(Ended{std::move(*refusal), true});
    return {[this](MailAtom) {
              for (Event& event : inbox_->take()) std::visit([this](auto& e) { hear(e); }, event);
            },
            [this](GraceAtom) {
              if (const auto attempt = thread_->current()) attempt->stop(StopReason::shutdown);
            },
            [this](OverdueAtom, std::uint64_t attempts_done) {
              if (thread_->attempts_done() == attempts_done) abandon();
            },
            [this](UnmadeAtom) {
              if (!made_) quit(supervisors::crash_reason("its worker was not made in time"));
            },
            [this](LeaveAtom) { quit(exit_reason_); }};
  }

  void on_exit() override {
    inbox_->close();
    thread_->leave_behind(RealClock::now() + settings_->options.abandon_after);
    lease_->post(to_lease::WorkerLost{supervisors::to_exit(fail_state()).reason});
    ready_ = nullptr;
    settings_.reset();
  }

 private:
  struct Ready {
    std::optional<std::uint64_t> keeper;
  };
  struct Hurried {
    std::uint64_t attempts_done = 0;
  };
  using Ended = HandlerThread::Ending;
  using Event = std::variant<Ready, Hurried, Ended>;

  /// Outcomes go straight to the lease: this actor has no part in a job that goes well.
  [[nodiscard]] HandlerThread::Observer observer() const {
    return {.ready = [inbox = inbox_](auto keeper) { inbox->post(Ready{keeper}); },
            .returned =
                [lease = lease_](std::shared_ptr<Attempt> attempt, Outcome outcome,
                                 std::optional<StopReason> stopped, bool last) {
                  lease->post(
                      to_lease::Returned{std::move(attempt), std::move(outcome), stopped, last});
                },
            .hurried = [inbox = inbox_](std::uint64_t done) { inbox->post(Hurried{done}); },
            .ended = [inbox = inbox_](Ended ended) { inbox->post(std::move(ended)); }};
  }

  /// Returns the reason if it cannot.
  std::optional<std::string> start_thread() {
    if (const auto stuck = settings_->stragglers->size();
        stuck > settings_->options.max_abandoned) {
      return std::to_string(stuck) + " abandoned handlers still run; waiting for one to return";
    }
    try {
      thread_->start(settings_->make_worker);
      return std::nullopt;
    } catch (const std::system_error& error) {
      return std::string{"cannot start a thread: "} + error.what();
    }
  }

  void hear(const Ready& ready) {
    made_ = true;
    if (!draining_) lease_->post(to_lease::WorkerReady{thread_, ready.keeper});
    ready_();
  }

  void hear(const Hurried& hurried) {
    delayed_send(this, settings_->options.abandon_after, OverdueAtom::value, hurried.attempts_done);
  }

  void hear(const Ended& ended) {
    exit_reason_ = ended.crashed ? supervisors::crash_reason(ended.reason)
                                 : supervisors::shutdown_reason(ended.reason);
    const auto rest = born_ + shortest_idle_life - RealClock::now();
    if (!ended.premature || draining_ || rest.count() <= 0) return quit(exit_reason_);
    lease_->post(to_lease::WorkerLost{ended.reason});
    delayed_send(this, rest, LeaveAtom::value);
  }

  void drain() {
    if (exit_reason_) return quit(exit_reason_);
    if (std::exchange(draining_, true)) return;
    thread_->retire();
    // A lease that has died has handed the job back, and the slot should not wait to start again.
    if (!lease_->post(to_lease::WorkerLeaving{})) return quit(supervisors::shutdown_reason());
    delayed_send(this, settings_->options.grace, GraceAtom::value);
  }

  void abandon() {
    thread_->leave_behind(RealClock::now());
    quit(supervisors::crash_reason("the handler did not stop within " +
                                   runtime::format_duration(settings_->options.abandon_after) +
                                   ", and its thread was abandoned"));
  }

  std::shared_ptr<const SlotSettings> settings_;
  std::shared_ptr<LeaseInbox> lease_;
  std::shared_ptr<Inbox<Event>> inbox_ = std::make_shared<Inbox<Event>>();
  std::function<void()> ready_;
  bool rebuilding_;
  std::shared_ptr<HandlerThread> thread_;
  const RealClock::time_point born_ = RealClock::now();
  caf::error exit_reason_;  ///< Set once its thread has ended.
  bool made_ = false;
  bool draining_ = false;
};

}  // namespace

supervisors::Started Slot::start_lease(const supervisors::ChildContext& context) {
  const std::lock_guard lock{mutex_};
  rebuilding_ = lease_ != nullptr || number_ >= settings_->options.concurrency;
  lease_ = std::make_shared<LeaseInbox>();
  return context.system.spawn<LeaseActor>(settings_, number_, lease_);
}

supervisors::Started Slot::start_worker(const supervisors::ChildContext& context) {
  const std::lock_guard lock{mutex_};
  return context.system.spawn<WorkerActor>(settings_, lease_, context,
                                           std::exchange(rebuilding_, false));
}

std::shared_ptr<LeaseInbox> Slot::lease() const {
  const std::lock_guard lock{mutex_};
  return lease_;
}

}  // namespace muster::actors
