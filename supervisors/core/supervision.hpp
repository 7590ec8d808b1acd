#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "supervisors/core/children.hpp"
#include "supervisors/core/launch.hpp"
#include "supervisors/core/sequences.hpp"
#include "supervisors/policy/restart_window.hpp"

namespace muster::supervisors {

/// One life of a supervisor. Its actor runs each task of the mailbox, and then `advance`.
///
/// At most one start or stop sequence is under way. Meanwhile each `Child` follows its own actor,
/// but whatever needs a decision (an exit, a retry, a call) waits for its turn.
class Supervision final : private Child::Owner {
 public:
  Supervision(std::shared_ptr<const Environment> environment, std::shared_ptr<Mailbox> mailbox,
              SupervisorSpec spec, Listing listing, Parent parent);
  Supervision(const Supervision&) = delete;
  Supervision& operator=(const Supervision&) = delete;

  /// Does all that can be done without waiting.
  void advance();
  /// How it ended, once it has and the parent has been told.
  [[nodiscard]] const std::optional<Exit>& ended() const { return ended_; }

  /// Lets a stop sequence finish, cuts a start sequence short, and stops every child.
  void shut_down(const std::string& detail = {});
  /// The same, but kills the children without asking, and counts as a crash.
  void kill();

  /// Runs `call` when its turn comes, which it never does if the supervisor ends first.
  void enqueue(std::function<void()> call);

  // The calls of `Supervisor`, in calls.cpp. Each must be run through `enqueue`.
  void start_child(ChildSpec spec, const Reply<ActorRef>& reply);
  void start_dynamic_child(std::string label, std::string argument, const Reply<ActorRef>& reply);
  void terminate_child(const std::string& id, const Reply<>& reply);
  void terminate_child(const ActorRef& actor, const Reply<>& reply);
  void restart_child(const std::string& id, const Reply<ActorRef>& reply);
  void delete_child(const std::string& id, const Reply<>& reply);
  [[nodiscard]] std::vector<ChildInfo> which_children() const;
  [[nodiscard]] ChildCounts count_children() const;

 private:
  void spawned(Child& child, std::uint64_t previous_actor_id) override;
  void ended_by_itself(Child& child) override;

  void boot(SupervisorSpec spec);
  [[nodiscard]] bool step();
  void finish();

  void retire(const ChildPtr& child);
  void restart(const ChildPtr& child);
  void restart_group(const ChildPtr& child, Duration delay);
  void retry_after(const ChildPtr& child, Duration delay,
                   std::function<void(const ChildPtr&)> retry);
  void give_up(const std::string& reason);

  ChildPtr add(ChildSpec spec, std::string argument = {});
  void start(std::vector<ChildPtr> children, std::function<void(const ChildPtr& failed)> then);
  void stop(std::vector<ChildPtr> children, std::function<void()> then);
  /// Whether its spec goes when it stops.
  [[nodiscard]] bool is_disposable(const Child& child) const;
  void forget_if_disposable(const Child& child);

  void add_and_start(ChildSpec spec, std::string argument, const Reply<ActorRef>& reply);
  void terminate(const ChildPtr& child, const Reply<>& reply);
  [[nodiscard]] Result<ChildPtr> find_stopped(const std::string& id) const;
  [[nodiscard]] Failure refuse(Refusal refusal, const std::string& id, std::string reason) const;

  const Child::Home home_;
  const Listing listing_;
  const Parent parent_;
  const Strategy strategy_;
  const SupervisorSettings settings_;
  const std::optional<ChildSpec> template_;

  Children children_;
  RestartWindow window_;
  std::uint64_t last_label_ = 0;

  std::optional<StartSequence> starting_;
  std::optional<StopSequence> stopping_;
  /// Served before the calls, so that no call finds a child whose exit is yet to be dealt with.
  std::deque<std::function<void()>> exits_;
  std::deque<std::function<void()>> calls_;

  bool ready_ = false;
  std::optional<Failure> boot_failure_;
  /// Set from the moment that it is to end.
  std::optional<Exit> ending_;
  std::optional<Exit> ended_;
};

}  // namespace muster::supervisors
