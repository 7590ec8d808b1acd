#pragma once

#include <caf/fwd.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "muster/supervisors/result.hpp"
#include "muster/supervisors/spec.hpp"

namespace muster::supervisors {

class Mailbox;

/// Takes the answer to a call, exactly once, on any thread. It must not block or throw, nor touch
/// an actor's state: an actor sends itself a message from it. It may be empty.
template <class T = std::monostate>
using Reply = std::function<void(Result<T>)>;

struct ChildInfo {
  std::string id;
  Kind kind = Kind::worker;
  State state = State::stopped;
  ActorRef actor;  ///< Empty unless it is running.
  ChildSettings settings;
};

struct ChildCounts {
  std::size_t specs = 0;
  std::size_t active = 0;
  std::size_t workers = 0;  ///< Processes included.
  std::size_t supervisors = 0;

  bool operator==(const ChildCounts&) const = default;
};

/// A handle to one life of a supervisor, for any thread. Calls are served one at a time, between
/// start and stop sequences. Each has two forms: with a `Reply` it returns at once, and without
/// one it blocks, which an actor must never do.
class Supervisor {
 public:
  /// A handle to nothing, whose calls are all refused with `supervisor_down`.
  Supervisor() = default;
  Supervisor(std::shared_ptr<Mailbox> mailbox, ActorRef actor);

  /// Adds a child, last in the order. Answers when it is ready, with no actor if it was ignored.
  void start_child(ChildSpec spec, Reply<ActorRef> reply) const;
  Result<ActorRef> start_child(ChildSpec spec) const;

  /// Adds a child to a dynamic supervisor. `label` is its id, and may be any bytes; an empty one
  /// is replaced by a number. A label in use is refused as an id in use would be.
  void start_dynamic_child(std::string label, std::string argument, Reply<ActorRef> reply) const;
  Result<ActorRef> start_dynamic_child(std::string label, std::string argument) const;

  /// Stops a child, or cancels its restart. Answers when it is gone or abandoned.
  void terminate_child(std::string id, Reply<> reply) const;
  Result<> terminate_child(std::string id) const;
  /// The same by handle. One that has exited is no error.
  void terminate_child(ActorRef actor, Reply<> reply) const;
  Result<> terminate_child(ActorRef actor) const;

  /// Starts a stopped child.
  void restart_child(std::string id, Reply<ActorRef> reply) const;
  Result<ActorRef> restart_child(std::string id) const;

  /// Forgets a stopped child.
  void delete_child(std::string id, Reply<> reply) const;
  Result<> delete_child(std::string id) const;

  /// Lists the children, last in the order first.
  void which_children(Reply<std::vector<ChildInfo>> reply) const;
  Result<std::vector<ChildInfo>> which_children() const;

  void count_children(Reply<ChildCounts> reply) const;
  Result<ChildCounts> count_children() const;

  /// The actor to monitor, link to, ask to stop or kill. Any exit message shuts it down.
  [[nodiscard]] const ActorRef& actor() const { return actor_; }
  explicit operator bool() const { return mailbox_ != nullptr; }

 private:
  std::shared_ptr<Mailbox> mailbox_;
  ActorRef actor_;
};

struct RootOptions {
  /// The root's id and path.
  std::string name = "root";
  /// Where the tree shows itself. If empty, one is made. It serves one tree at a time.
  std::shared_ptr<Registry> registry;
  EventHandler on_event;
  /// Called once, on the supervisor's thread, when a tree that had started has ended for any
  /// reason and all its children are gone or abandoned. It must not block or throw.
  std::function<void(const Exit&)> on_end;
  /// Draws backoff's jitter from [0, 1), on supervisors' threads. If empty, it is random.
  std::function<double()> random;
};

/// Starts a tree without blocking. `started` is answered when every child is ready, or when one
/// has failed and the others are stopped again. A plain thread will prefer `Root`.
Supervisor spawn_root(caf::actor_system& system, SupervisorSpec spec, RootOptions options,
                      Reply<> started);

}  // namespace muster::supervisors
