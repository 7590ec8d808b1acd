#include "supervisors/core/supervision.hpp"

#include <algorithm>
#include <utility>

#include "supervisors/core/text.hpp"
#include "supervisors/policy/restart_policy.hpp"
#include "supervisors/policy/validation.hpp"

namespace muster::supervisors {
namespace {

/// Empties `slot` before its contents are used, since using them may fill it again.
template <class Sequence>
Sequence take(std::optional<Sequence>& slot) {
  Sequence sequence = std::move(slot.value());
  slot.reset();
  return sequence;
}

bool run_first(std::deque<std::function<void()>>& queue) {
  if (queue.empty()) return false;
  const auto work = std::move(queue.front());
  queue.pop_front();
  work();
  return true;
}

}  // namespace

Supervision::Supervision(std::shared_ptr<const Environment> environment,
                         std::shared_ptr<Mailbox> mailbox, SupervisorSpec spec, Listing listing,
                         Parent parent)
    : home_{*this, std::move(mailbox), std::move(environment)},
      listing_(std::move(listing)),
      parent_(std::move(parent)),
      strategy_(spec.strategy),
      settings_(spec.settings),
      template_(spec.child_template),
      window_(spec.settings) {
  boot(std::move(spec));
}

void Supervision::boot(SupervisorSpec spec) {
  if (auto error = validate(spec)) {
    boot_failure_ = refuse(Refusal::invalid_spec, error->id, error->reason);
    return shut_down();
  }
  for (ChildSpec& child : spec.children) add(std::move(child));
  if (settings_.ready_at_once) {
    for (const ChildPtr& child : children_.all()) {
      enqueue([this, child] { restart_group(child, {}); });
    }
  }
  const auto awaited = settings_.ready_at_once ? std::vector<ChildPtr>{} : children_.all();
  start(awaited, [this](const ChildPtr& failed) {
    if (failed) {
      boot_failure_ = failed->start_failure();
      return shut_down();
    }
    ready_ = true;
    parent_.ready();
  });
}

void Supervision::advance() {
  while (!ended_ && step()) {
  }
}

bool Supervision::step() {
  if (stopping_) {
    if (!stopping_->advance()) return false;
    take(stopping_).then();
  } else if (ending_) {
    starting_.reset();
    stop(children_.all(), [this] { finish(); });
  } else if (starting_) {
    if (!starting_->advance()) return false;
    const StartSequence done = take(starting_);
    done.then(done.failed);
  } else {
    return run_first(exits_) || run_first(calls_);
  }
  return true;
}

void Supervision::enqueue(std::function<void()> call) {
  // Dropping a call refuses it. Doing so now frees a child that waits for the answer while it
  // stops.
  if (!ending_) calls_.push_back(std::move(call));
}

void Supervision::shut_down(const std::string& detail) {
  if (!ending_) ending_ = Exit{true, detail.empty() ? "shutdown" : "shutdown: " + detail};
  calls_.clear();
}

void Supervision::kill() {
  shut_down();
  ending_ = Exit{false, "killed"};
  if (stopping_) stopping_->turn_brutal();
}

void Supervision::finish() {
  for (const ChildPtr& child : children_.all()) children_.remove(*child);
  const Exit exit = ending_.value_or(Exit{});
  if (!ready_ && !boot_failure_) boot_failure_ = refuse(Refusal::start_failed, "", exit.reason);
  ended_ = exit;
  parent_.ended(exit, boot_failure_);
}

void Supervision::spawned(Child& child, std::uint64_t previous_actor_id) {
  children_.reindex(child, previous_actor_id);
}

void Supervision::ended_by_itself(Child& ended) {
  exits_.emplace_back([this, child = ended.shared_from_this(), revision = ended.revision()] {
    // A sibling's restart has dealt with it in the meantime.
    if (child->revision() != revision) return;
    child->state() == State::restarting ? restart(child) : retire(child);
  });
}

void Supervision::retire(const ChildPtr& child) {
  forget_if_disposable(*child);
  if (!child->spec().settings.significant) return;
  const auto siblings = children_.all();
  const bool others_remain =
      std::any_of(siblings.begin(), siblings.end(), [](const ChildPtr& other) {
        return other->spec().settings.significant &&
               (other->alive() || other->state() == State::restarting);
      });
  if (ends_supervisor(settings_.auto_shutdown, others_remain)) {
    shut_down(child->listing().path() + " has ended");
  }
}

void Supervision::restart(const ChildPtr& child) {
  const std::string& path = child->listing().path();
  if (child->spec().settings.spends_budget && !window_.admit(home_.mailbox->now())) {
    return give_up("restarting " + path + " would exceed intensity " +
                   std::to_string(settings_.intensity) + " in " + describe(settings_.period));
  }
  const auto delay = child->next_delay();
  if (!delay) return give_up("restarting " + path + " would exceed its max_restarts");
  restart_group(child, *delay);
}

void Supervision::restart_group(const ChildPtr& child, Duration delay) {
  auto siblings = children_.group_of(child, strategy_);
  std::erase(siblings, child);
  stop(std::move(siblings), [this, child, delay] {
    if (delay > Duration::zero()) {
      // Calls may start siblings during the delay, so the group is stopped again after it.
      return retry_after(child, delay, [this](const ChildPtr& due) { restart_group(due, {}); });
    }
    start(children_.group_of(child, strategy_), [this](const ChildPtr& failed) {
      // Through the mailbox, so that a child that cannot start does not shut out the calls.
      if (failed) retry_after(failed, {}, [this](const ChildPtr& due) { restart(due); });
    });
  });
}

void Supervision::retry_after(const ChildPtr& child, Duration delay,
                              std::function<void(const ChildPtr&)> retry) {
  // The timer may outlast the child, so it does not own it; it calls this only while it exists.
  child->restart_after(delay, [this, waiting = child.get(), retry = std::move(retry)] {
    enqueue([due = waiting->shared_from_this(), revision = waiting->revision(), retry] {
      if (due->revision() == revision) retry(due);
    });
  });
}

void Supervision::give_up(const std::string& reason) {
  home_.environment->on_event({Event::Type::gave_up, listing_.path(), reason});
  shut_down(reason);
}

ChildPtr Supervision::add(ChildSpec spec, std::string argument) {
  Listing listing = listing_.add(spec.id, spec.kind);
  auto child =
      std::make_shared<Child>(home_, std::move(spec), std::move(argument), std::move(listing));
  children_.add(child);
  return child;
}

void Supervision::start(std::vector<ChildPtr> children, std::function<void(const ChildPtr&)> then) {
  auto forget_ignored = [this, children, then = std::move(then)](const ChildPtr& failed) {
    for (const ChildPtr& child : children) {
      if (child == failed) break;
      if (child->ignored()) forget_if_disposable(*child);
    }
    then(failed);
  };
  starting_ = {.children = std::move(children), .then = std::move(forget_ignored)};
}

void Supervision::stop(std::vector<ChildPtr> children, std::function<void()> then) {
  auto forget_stopped = [this, children, then = std::move(then)] {
    for (const ChildPtr& child : children) forget_if_disposable(*child);
    then();
  };
  stopping_ = {.remaining = std::move(children),
               .together = settings_.stop_together || template_.has_value(),
               .brutal = ending_ && !ending_->clean,
               .then = std::move(forget_stopped)};
}

bool Supervision::is_disposable(const Child& child) const {
  return template_ || child.spec().settings.restart == Restart::temporary;
}

void Supervision::forget_if_disposable(const Child& child) {
  if (is_disposable(child)) children_.remove(child);
}

}  // namespace muster::supervisors
