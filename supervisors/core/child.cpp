#include "supervisors/core/child.hpp"

#include <utility>

#include "supervisors/core/text.hpp"
#include "supervisors/policy/restart_policy.hpp"

namespace muster::supervisors {

Child::Child(const Home& home, ChildSpec spec, std::string argument, Listing listing)
    : home_(home),
      spec_(std::move(spec)),
      argument_(std::move(argument)),
      listing_(std::move(listing)) {
  if (spec_.settings.backoff) backoff_.emplace(*spec_.settings.backoff);
}

template <class... Args>
std::function<void(Args...)> Child::in_this_life(void (Child::*handler)(Args...)) {
  return [mailbox = home_.mailbox, weak = weak_from_this(), life = life_, handler](Args... args) {
    mailbox->post([weak, life, handler, args...](Supervision&) {
      const ChildPtr child = weak.lock();
      if (child && child->life_ == life) (*child.*handler)(args...);
    });
  };
}

void Child::set_deadline(Duration delay, std::function<void()> action) {
  auto task = [weak = weak_from_this(), revision = revision_,
               action = std::move(action)](Supervision&) {
    const ChildPtr child = weak.lock();
    if (child && child->revision_ == revision) action();
  };
  home_.mailbox->post(std::move(task), delay);
}

void Child::start() {
  ++life_;
  start_failure_.reset();
  killed_ = false;
  enter(State::starting);
  try {
    spawn();
  } catch (...) {
    on_start_error(describe(std::current_exception()));
  }
  if (spec_.settings.restart == Restart::temporary) {
    // It never starts again, and what it was started with may be large.
    spec_.start = nullptr;
    spec_.spec = nullptr;
    std::string{}.swap(argument_);
  }
  ignored_ = !alive() && !start_failure_;
  if (!alive()) return enter(State::stopped);

  home_.owner.spawned(*this, std::exchange(actor_id_, actor_.id()));
  if (const auto timeout = spec_.settings.ready_within) {
    set_deadline(*timeout,
                 [this, timeout] { on_start_error("not ready within " + describe(*timeout)); });
  } else if (spec_.kind != Kind::supervisor) {
    on_ready();
  }
}

void Child::spawn() {
  std::shared_ptr<const Environment> environment = home_.environment;
  if (spec_.system != nullptr) {
    environment = std::make_shared<Environment>(Environment{
        *spec_.system, environment->registry, environment->on_event, environment->random});
  }
  ChildContext context{environment->system,   listing_.path(), argument_,
                       environment->registry, [] {},           [](const std::string&) {}};
  if (spec_.kind == Kind::supervisor) {
    // Its end is the report that its children are gone, which can be long after its actor's exit.
    Parent parent{in_this_life(&Child::on_ready), in_this_life(&Child::on_supervisor_end)};
    actor_ = launch(environment, spec_.spec(context), listing_, std::move(parent)).actor();
    return;
  }
  if (spec_.settings.ready_within) {
    context.ready = in_this_life(&Child::on_ready);
    context.fail = in_this_life(&Child::on_start_error);
  }
  Started started = spec_.start(context);
  if (started.error) return on_start_error(*started.error);
  actor_ = std::move(started.actor);
  listing_.show_actor(actor_);
  actor_.on_exit(in_this_life(&Child::on_exit));
}

void Child::on_ready() {
  if (state_ != State::starting) return;
  ready_at_ = home_.mailbox->now();
  count_attempt();
  enter(State::running);
  if (life_ > 1) report(Event::Type::restarted);
}

void Child::on_start_error(const std::string& reason) {
  if (state_ != State::starting) return;
  fail_start({Refusal::start_failed, listing_.path(), reason});
  kill();
}

void Child::fail_start(Failure failure) {
  count_attempt();
  std::string reason = failure.path == listing_.path() ? failure.reason : failure.message();
  listing_.show_exit(reason);
  report(Event::Type::start_failed, std::move(reason));
  start_failure_ = std::move(failure);
}

void Child::stop() {
  if (state_ == State::stopping) return;
  const Duration timeout = spec_.shutdown();
  if (!alive() || timeout == brutal_kill) return kill();
  enter(State::stopping);
  actor_.ask_to_stop();
  set_deadline(timeout, [this, timeout] {
    report(Event::Type::crashed, "killed: it did not stop within " + describe(timeout));
    kill();
  });
}

void Child::kill() {
  if (!alive()) return enter(state_ == State::abandoned ? state_ : State::stopped);
  if (std::exchange(killed_, true)) return;
  enter(State::stopping);
  actor_.kill();
  if (spec_.kind == Kind::supervisor) return;
  set_deadline(spec_.settings.abandon_after, [this] {
    if (!actor_.has_exited()) abandon();
  });
}

void Child::abandon() {
  const std::string reason =
      "no reaction to a kill within " + describe(spec_.settings.abandon_after);
  listing_.count_abandoned(std::exchange(actor_, {}));
  listing_.show_exit("abandoned: " + reason);
  ready_at_.reset();
  enter(State::abandoned);
  report(Event::Type::abandoned, reason);
}

void Child::on_exit(const Exit& exit) {
  if (!alive()) {  // It was abandoned, and has let go at last.
    if (state_ == State::abandoned) enter(State::stopped);
    return;
  }
  actor_ = {};
  if (const auto since = std::exchange(ready_at_, std::nullopt); since && backoff_) {
    backoff_->stayed_up(std::chrono::floor<Duration>(home_.mailbox->now() - *since));
  }
  if (state_ == State::starting && !start_failure_) {
    fail_start({Refusal::start_failed, listing_.path(), exit.reason});
  }
  if (start_failure_) return enter(State::stopped);

  const bool asked = state_ == State::stopping;
  listing_.show_exit(exit.reason);
  enter(!asked && comes_back(spec_.settings.restart, exit) ? State::restarting : State::stopped);
  if (!exit.clean && !killed_) report(Event::Type::crashed, exit.reason);
  if (!asked) home_.owner.ended_by_itself(*this);
}

void Child::on_supervisor_end(const Exit& exit, const std::optional<Failure>& failure) {
  if (failure && state_ == State::starting) fail_start(*failure);
  on_exit(exit);
}

void Child::restart_after(Duration delay, std::function<void()> retry) {
  enter(State::restarting);
  set_deadline(delay, std::move(retry));
}

std::optional<Duration> Child::next_delay() {
  return backoff_ ? backoff_->next_delay(home_.environment->random()) : Duration::zero();
}

// Counted when its outcome is known, so whoever sees the count rise can use the new child at once.
void Child::count_attempt() {
  if (life_ > 1) ++restarts_;
}

void Child::enter(State state) {
  state_ = state;
  ++revision_;
  listing_.show_state(state_, restarts_);
}

void Child::report(Event::Type type, std::string reason) const {
  home_.environment->on_event({type, listing_.path(), std::move(reason)});
}

}  // namespace muster::supervisors
