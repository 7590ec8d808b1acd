#pragma once

#include <memory>

#include "tests/runtime/simulation/clients/holder.hpp"

namespace muster::simulation {

/// The handler of a task. Its steps follow from its body, and each attempt takes them from the top
/// and proposes values of its own, so that any answer that was not replayed shows.
class Tasks {
 public:
  /// A step that a task may have, and an operator rewind to.
  static constexpr std::array step_names{"charge", "nap",  "approval", "child0",
                                         "all",    "gate", "map"};

  static constexpr auto stream = "out";

  explicit Tasks(Office& office) : office_(office), world_(office.world) {}

  /// Calls `done` if the attempt gets through all of its steps.
  void run(const Holder& holder, std::function<void()> done);
  void signal(Node& node, const JobId& job);
  /// Waits for the next item of the task's stream.
  void follow(Node& node, const Life& task);
  void expect_child(const JobId& child) { children_.push_back(child); }
  void expect_undo(const JobId& task, const std::string& name) { undos_.emplace(task, name); }
  void check_outcome(const ChildOutcome& outcome) const;
  /// Once every job has finished and no letter is on its way.
  void audit() const;

 private:
  struct Attempt;
  using Shared = std::shared_ptr<Attempt>;
  using Move = void (Tasks::*)(const Shared&, const std::string& name);
  struct Attempt {
    Holder holder;
    std::function<void()> done;
    std::deque<std::pair<Move, std::string>> moves;
    std::set<JobId> unjoined;
  };
  /// Checks the answer, and returns it as text.
  using Judge = std::function<std::string(const Reply&)>;

  void send_signal(Node& node, const Signal& signal);
  void go_on(const Shared& attempt);
  void take(const Shared& attempt, const std::string& name, decltype(Step::action) action,
            const Judge& judge);

  void set(const Shared& attempt, const std::string& name);
  void undo(const Shared& attempt, const std::string& name);
  void sleep(const Shared& attempt, const std::string& name);
  void await(const Shared& attempt, const std::string& name);
  void spawn(const Shared& attempt, const std::string& name);
  void join(const Shared& attempt, const std::string& name);

  Office& office_;
  World& world_;
  /// By task, round, kind of step and name.
  std::map<std::tuple<JobId, std::uint32_t, std::size_t, std::string>, std::string> answers_;
  std::map<JobId, ElapsedTime> first_sleeps_;
  std::set<JobId> signalled_;
  std::map<JobId, bool> owed_a_signal_;  // As of its first await.
  std::set<std::pair<JobId, std::string>> undos_;
  std::vector<JobId> children_;
};

}  // namespace muster::simulation
