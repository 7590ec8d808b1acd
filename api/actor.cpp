// A slot's thread sends each job to the user's actor and waits: for the answer, for the actor's
// exit, or for the attempt to be stopped. To the pool it is a worker like any other.

#include "muster/actor.hpp"

#include <atomic>
#include <caf/send.hpp>
#include <condition_variable>
#include <mutex>
#include <optional>

#include "actors/system.hpp"
#include "api/node_parts.hpp"
#include "api/run.hpp"
#include "muster/supervisors/actor_ref.hpp"
#include "muster/supervisors/reasons.hpp"

namespace muster::detail {

/// A new job. A bare `Delivery` is left for users to send among their own actors.
struct Offer {
  Delivery job;
};

}  // namespace muster::detail

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(muster::detail::Offer)

namespace muster {
namespace detail {
namespace {

/// What a slot's thread has heard of one life of an actor.
struct ActorStatus {
  struct Facts {
    std::optional<supervisors::Exit> exit;
    // Of the job that was sent last.
    std::uint64_t job = 0;
    bool taken = false;
    bool given_up = false;  ///< It was dropped or stopped, so no answer is waited for.
    bool settled = false;   ///< Its journal has the outcome.
  };

  template <class Change>
  void update(Change change) {
    const std::lock_guard lock{mutex};
    change(facts);
    changed.notify_one();
  }

  std::mutex mutex;
  std::condition_variable changed;
  Facts facts;
  std::atomic<bool> has_worked = false;  ///< It has taken some job.
};

}  // namespace

/// The way back for one job, shared by the copies of its `Delivery`.
class Answer {
 public:
  Answer(std::shared_ptr<ActorStatus> status, std::uint64_t job)
      : status_(std::move(status)), job_(job) {}
  Answer(const Answer&) = delete;
  Answer& operator=(const Answer&) = delete;
  ~Answer() {
    update([](ActorStatus::Facts& facts) { facts.given_up = true; });
  }

  void taken() {
    status_->has_worked = true;
    update([](ActorStatus::Facts& facts) { facts.taken = true; });
  }

  void settled() {
    update([](ActorStatus::Facts& facts) { facts.settled = true; });
  }

 private:
  template <class Change>
  void update(Change change) {
    status_->update([&](ActorStatus::Facts& facts) {
      if (facts.job == job_) change(facts);
    });
  }

  std::shared_ptr<ActorStatus> status_;
  std::uint64_t job_;
};

namespace {

class ActorWorker : public actors::Worker {
 public:
  ActorWorker(const ActorFactory& factory, std::shared_ptr<TaskServices> services)
      : services_(std::move(services)), actor_(factory.spawn(actors::users_system())) {
    actor_.on_exit([status = status_](const supervisors::Exit& exit) {
      status->update([&](ActorStatus::Facts& facts) { facts.exit = exit; });
    });
  }

  ~ActorWorker() override {
    actor_.ask_to_stop();
    await_exit();
  }

  actors::Outcome run(actors::Attempt& attempt) override {
    // An actor that has ended before this job reached it does not cost the job an attempt.
    return offer(attempt).value_or(actors::Released{.undelivered = true});
  }

  std::optional<std::string> reason_to_retire() override {
    if (!stopped_) return std::nullopt;
    return "its attempt was stopped";
  }

  void watch(const std::function<void(actors::WorkerEnding)>& on_end) override {
    actor_.on_exit([status = status_, on_end](const supervisors::Exit& exit) {
      on_end({.reason = "the actor ended between jobs: " + exit.reason,
              .crashed = !exit.clean,
              .premature = !status->has_worked});
    });
  }

 private:
  static actors::Failed crash(std::string reason) {
    return {.error = std::move(reason), .crashed = true};
  }

  /// Returns nothing if the actor is gone and never took the job.
  std::optional<actors::Outcome> offer(actors::Attempt& attempt) {
    status_->update(
        [&](ActorStatus::Facts& facts) { facts = {.exit = facts.exit, .job = ++jobs_}; });
    auto answer = std::make_shared<Answer>(status_, jobs_);
    // An interruption is the job's answer at once, wherever its exception then ends up.
    const auto run = std::make_shared<Run>(attempt, services_, [weak = std::weak_ptr{answer}] {
      if (const auto held = weak.lock()) held->settled();
    });
    if (run->journal().load_record()) {
      caf::anon_send(actor_.get(), Offer{{run, std::move(answer)}});
      if (!await_answer(attempt, run->journal())) return std::nullopt;
    }
    return run->journal().wind_up();
  }

  /// Settles the journal if the actor does not. False if it never took the job.
  bool await_answer(actors::Attempt& attempt, Journal& journal) {
    ActorStatus& status = *status_;
    const std::stop_callback on_stop{
        attempt.stop_token(),
        [&] { status.update([](ActorStatus::Facts& facts) { facts.given_up = true; }); }};
    std::unique_lock lock{status.mutex};
    const ActorStatus::Facts& facts = status.facts;
    status.changed.wait(lock, [&] { return facts.settled || facts.exit || facts.given_up; });
    if (facts.settled) return true;

    // A kill is read between messages, so an actor that was dying still gives its own reason.
    lock.unlock();
    actor_.kill();
    const supervisors::Exit exit = await_exit();
    lock.lock();
    const bool taken = facts.taken;
    lock.unlock();
    if (attempt.stop_reason()) {
      stopped_ = true;
      journal.settle(actors::Released{});
    } else if (!taken) {
      return false;
    } else if (exit == supervisors::to_exit(caf::exit_reason::kill)) {
      journal.settle(crash("the actor dropped the job without an answer, or was killed"));
    } else {
      journal.settle(crash("the actor died: " + exit.reason));
    }
    return true;
  }

  supervisors::Exit await_exit() {
    std::unique_lock lock{status_->mutex};
    status_->changed.wait(lock, [&] { return status_->facts.exit.has_value(); });
    return status_->facts.exit.value_or(supervisors::Exit{});
  }

  std::shared_ptr<TaskServices> services_;
  supervisors::ActorRef actor_;
  std::shared_ptr<ActorStatus> status_ = std::make_shared<ActorStatus>();
  std::uint64_t jobs_ = 0;
  bool stopped_ = false;  ///< The actor was ended here, because its attempt was stopped.
};

}  // namespace

ActorBase::ActorBase(caf::actor_config& config) : event_based_actor(config) {
  supervisors::keep_exception_text(*this);
}

caf::behavior ActorBase::make_behavior() {
  return caf::message_handler{[this](const Offer& offer) { take(offer.job); }}.or_else(start());
}

caf::message_handler ActorBase::start() { return {}; }

void ActorBase::take(const Delivery& job) {
  job.answer_->taken();
  job.run().journal().bind_to_this_thread();
  try {
    decode_and_work(job, job.run().grant().body);
  } catch (const Interrupted&) {
    return;
  } catch (const RetryAfter& error) {
    job.fail(error);
  } catch (...) {
    actors::Failed failed = current_failure();
    if (!failed.fatal) throw std::runtime_error{failed.error};
    job.run().fail(std::move(failed));
  }
}

}  // namespace detail

void Delivery::finish_with(std::string result) const { run().finish(std::move(result)); }

void Delivery::fail(std::string_view error) const { run().fail({.error = std::string{error}}); }

void Delivery::fail(const RetryAfter& error) const { run().fail(detail::to_failure(error)); }

void Delivery::fail(const Fatal& error) const { run().fail(detail::to_failure(error)); }

void Node::start_actors(std::string_view queue, const WorkOptions& options,
                        detail::ActorFactory factory) {
  const auto services = std::make_shared<detail::TaskServices>(parts().step_link());
  parts().start_pool(detail::to_pool_options(queue, options),
                     [factory = std::move(factory), services] {
                       return std::make_unique<detail::ActorWorker>(factory, services);
                     });
}

}  // namespace muster
