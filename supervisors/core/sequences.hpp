#pragma once

// A supervisor cannot block, so starting or stopping a list of children is an object that is
// advanced after each task of the mailbox, until it says that it is done.

#include <cstddef>
#include <functional>
#include <vector>

#include "supervisors/core/child.hpp"

namespace muster::supervisors {

/// Starts children in order, each ready before the next, up to the first that fails.
struct StartSequence {
  std::vector<ChildPtr> children;
  /// What to do afterwards. It is given the child that failed, if one did.
  std::function<void(const ChildPtr& failed)> then;

  ChildPtr failed;
  std::size_t begun = 0;

  [[nodiscard]] bool advance() {
    while (true) {
      if (begun > 0) {
        const ChildPtr& latest = children[begun - 1];
        if (latest->alive() && latest->state() != State::running) return false;
        if (latest->start_failure()) failed = latest;
      }
      if (failed || begun == children.size()) return true;
      children[begun++]->start();
    }
  }
};

/// Stops children from the last to the first, each gone before the next is asked, or all at once.
struct StopSequence {
  std::vector<ChildPtr> remaining;
  bool together = false;
  bool brutal = false;
  std::function<void()> then;

  /// How many at the end of `remaining` have been told.
  std::size_t told = 0;

  [[nodiscard]] bool advance() {
    while (!remaining.empty()) {
      for (const std::size_t due = together ? remaining.size() : 1; told < due; ++told) {
        Child& child = *remaining[remaining.size() - 1 - told];
        brutal ? child.kill() : child.stop();
      }
      if (remaining.back()->alive()) return false;
      remaining.pop_back();
      --told;
    }
    return true;
  }

  /// Kills those that were only asked, and asks no others.
  void turn_brutal() {
    brutal = true;
    told = 0;
  }
};

}  // namespace muster::supervisors
