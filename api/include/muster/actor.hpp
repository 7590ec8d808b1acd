#pragma once

// Handlers that are CAF actors. Of Muster's headers for jobs, only this one includes CAF.

#include <caf/actor_system.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/event_based_actor.hpp>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "muster/muster.hpp"
#include "muster/supervisors/reasons.hpp"
#include "muster/supervisors/registry.hpp"

namespace muster {

namespace detail {
class ActorBase;
class Answer;

struct ActorFactory {
  std::function<caf::actor(caf::actor_system&)> spawn;
};
}  // namespace detail

/// A job that an actor owes an answer. The actor may keep it, or send it to another, and answer
/// later from any thread. The first answer stands. To drop every copy unanswered is a crash.
///
/// A step that throws `Interrupted` has answered the job. Within `work` that costs the actor
/// nothing; its other message handlers must catch it, or the actor is replaced.
class Delivery : public Context {
 public:
  Delivery(std::shared_ptr<detail::Run> run, std::shared_ptr<detail::Answer> answer)
      : Context(std::move(run)), answer_(std::move(answer)) {}

  void finish() const { finish_with({}); }
  template <class T>
  void finish(const T& result) const {
    finish_with(encode(result));
  }

  /// Fails the attempt. The job is retried after its backoff.
  void fail(std::string_view error) const;
  void fail(const RetryAfter& error) const;
  void fail(const Fatal& error) const;

 private:
  friend class detail::ActorBase;
  void finish_with(std::string result) const;

  std::shared_ptr<detail::Answer> answer_;
};

namespace detail {

class ActorBase : public caf::event_based_actor {
 public:
  explicit ActorBase(caf::actor_config& config);

  caf::behavior make_behavior() final;

 protected:
  /// Called once, as the actor starts. Returns its handlers for messages other than jobs.
  virtual caf::message_handler start();

 private:
  void take(const Delivery& job);
  virtual void decode_and_work(const Delivery& job, std::string_view body) = 0;
};

}  // namespace detail

/// The base of an actor that takes jobs whose bodies are `T`; see `Node::work_actor`. It has a
/// thread of its own, so it may block, and it gets its next job once it has answered the last.
///
/// If it dies, its attempt fails at once and a new actor, with fresh state, takes its place. The
/// same replaces an actor whose attempt is stopped.
template <class T>
class Actor : public detail::ActorBase {
 public:
  explicit Actor(caf::actor_config& config) : ActorBase(config) {}

 protected:
  /// Throwing `Fatal`, `RetryAfter` or `StepFailed` answers the job. Anything else kills the actor.
  virtual void work(Delivery job, T body) = 0;

 private:
  void decode_and_work(const Delivery& job, std::string_view body) final {
    work(job, detail::decode_body<T>(job, body));
  }
};

template <class A, class... Arguments>
void Node::work_actor(std::string_view queue, const WorkOptions& options, Arguments... arguments) {
  static_assert(std::is_base_of_v<detail::ActorBase, A>, "A must derive from muster::Actor<T>");
  start_actors(queue, options, {[... arguments = std::move(arguments)](caf::actor_system& system) {
                 return caf::actor{system.spawn<A, caf::detached>(arguments...)};
               }});
}

}  // namespace muster

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(muster::Delivery)
