#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "supervisors/core/launch.hpp"
#include "supervisors/policy/backoff.hpp"

namespace muster::supervisors {

/// One child through all its lives: starts it, stops it, and keeps the deadlines of both. It knows
/// nothing of its siblings. None of its calls waits; the caller looks at `state` again after each
/// task of the mailbox.
class Child : public std::enable_shared_from_this<Child> {
 public:
  /// The supervisor, as its children see it.
  class Owner {
   public:
    /// The child has a new actor, in place of the one with `previous_actor_id`.
    virtual void spawned(Child& child, std::uint64_t previous_actor_id) = 0;
    /// A running child has ended unasked. It is now `restarting` or `stopped`.
    virtual void ended_by_itself(Child& child) = 0;

   protected:
    ~Owner() = default;
  };

  struct Home {
    Owner& owner;
    std::shared_ptr<Mailbox> mailbox;
    std::shared_ptr<const Environment> environment;
  };

  Child(const Home& home, ChildSpec spec, std::string argument, Listing listing);

  /// Begins a new life. The attempt is over when the child is `running`, or is no longer `alive`.
  void start();
  /// Asks, then kills, then abandons. Of a child that is not alive, cancels the restart.
  void stop();
  /// The same without asking.
  void kill();
  /// Marks it as `restarting`, and calls `retry` after `delay` unless it is started or stopped
  /// first.
  void restart_after(Duration delay, std::function<void()> retry);
  /// The delay for one more restart in a row, or nothing if its backoff allows no more.
  [[nodiscard]] std::optional<Duration> next_delay();

  [[nodiscard]] const ChildSpec& spec() const { return spec_; }
  [[nodiscard]] const Listing& listing() const { return listing_; }
  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] bool alive() const { return static_cast<bool>(actor_); }
  [[nodiscard]] const ActorRef& actor() const { return actor_; }
  /// The id of its present actor, or else of its last.
  [[nodiscard]] std::uint64_t actor_id() const { return actor_id_; }
  [[nodiscard]] const std::optional<Failure>& start_failure() const { return start_failure_; }
  /// Whether its start function last answered `ignore`.
  [[nodiscard]] bool ignored() const { return ignored_; }
  /// Changes with every order and every change of state. Work that was put off is stale unless
  /// this is still what it was.
  [[nodiscard]] std::uint64_t revision() const { return revision_; }

 private:
  /// Makes a function for any thread, which calls `handler` on the supervisor's if the child is
  /// still in its present life.
  template <class... Args>
  std::function<void(Args...)> in_this_life(void (Child::*handler)(Args...));
  /// Calls `action` after `delay`, unless the revision has changed.
  void set_deadline(Duration delay, std::function<void()> action);

  void spawn();
  void on_ready();
  void on_start_error(const std::string& reason);
  void on_exit(const Exit& exit);
  void on_supervisor_end(const Exit& exit, const std::optional<Failure>& failure);
  void fail_start(Failure failure);
  void abandon();
  void count_attempt();
  void enter(State state);
  void report(Event::Type type, std::string reason = {}) const;

  const Home& home_;
  ChildSpec spec_;
  std::string argument_;
  Listing listing_;
  std::optional<BackoffCounter> backoff_;

  State state_ = State::stopped;
  std::uint64_t revision_ = 0;
  std::uint64_t life_ = 0;
  std::uint64_t restarts_ = 0;

  ActorRef actor_;
  std::uint64_t actor_id_ = 0;
  std::optional<TimePoint> ready_at_;
  std::optional<Failure> start_failure_;
  bool ignored_ = false;
  bool killed_ = false;
};

using ChildPtr = std::shared_ptr<Child>;

}  // namespace muster::supervisors
