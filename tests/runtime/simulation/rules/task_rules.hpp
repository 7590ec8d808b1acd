#pragma once

#include "tests/runtime/simulation/rules/chronicle.hpp"

namespace muster::simulation {

/// What holds between a task, its waits, its children and their undos.
class TaskRules {
 public:
  static constexpr std::uint32_t map_bound = 2;  ///< The PARALLEL of every map.

  TaskRules(World& world, const Plan& plan, const Chronicle& chronicle)
      : world_(world), plan_(plan), chronicle_(chronicle) {}

  /// After each entry.
  void check(const Chapter& chapter);
  /// Once every job has finished and no letter is on its way.
  void audit() const;

 private:
  void check_item(const Life& item) const;
  void check_undo(const Life& undo) const;
  void check_undo_order(const Life& undo, const Life& task) const;

  World& world_;
  const Plan& plan_;
  const Chronicle& chronicle_;
};

/// How many signals with that payload a task has, used or not. Nothing if the task is gone.
std::optional<std::size_t> count_signals(State& state, const JobId& id, const std::string& payload);

}  // namespace muster::simulation
