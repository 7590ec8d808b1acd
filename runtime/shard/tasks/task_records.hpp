#pragma once

// The rows of multi-step tasks. They are stored as declared here: see encoding.hpp before changing
// a field.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "runtime/shard/records.hpp"

namespace muster::runtime {

/// A step's place among those of its task, from 0.
using StepNumber = std::uint32_t;

struct ValueStep {
  std::optional<std::string> value;  ///< Unset while the step has only failed.
  bool checkpoint = false;
  std::uint32_t failures = 0;
  std::uint32_t life = 0;  ///< The task's, when they were counted.
};

struct SleepStep {
  Millis duration{0};
  ElapsedTime due;
};

struct AwaitStep {
  std::string signal;
  std::optional<ElapsedTime> due;
  bool answered = false;
  std::optional<std::string> payload;
};

/// How a child or an undo has ended.
struct Ending {
  Moment when;
  JobId job;
  Status status{};
  std::string text;
};

struct ChildStep {
  JobId id;
  bool fail_fast = false;
  std::uint32_t spawned_as = 0;  ///< Its place in the order of spawning.
  std::uint32_t ended_as = 0;    ///< And in that of ending.
  std::optional<Ending> ending;
  bool has_descendants = false;
};

/// A join is a range of the children in the order of their ending, so it is one small row however
/// many they are.
struct JoinStep {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
  /// The same children are that range of the order of spawning, and are listed in it.
  bool as_spawned = false;
};

struct UndoStep {
  NewJob job;
  std::optional<Ending> ending;
};

struct StepRecord {
  std::string name;
  Moment when;
  std::uint32_t attempt = 0;
  std::variant<ValueStep, SleepStep, AwaitStep, ChildStep, JoinStep, UndoStep> what;
};

struct UnusedSignal {
  std::string name;
  Payload payload;
  ElapsedTime arrived;
};

/// What a job has once it has a step or a signal. It outlives the job until its cleanup is done.
struct Task {
  JobId id;
  StepNumber steps = 0;
  std::uint32_t life = 0;   ///< How often it has been redriven.
  std::uint32_t round = 0;  ///< How often that has made it forget steps.
  std::vector<UnusedSignal> signals;

  std::uint32_t children = 0;
  std::uint32_t ended = 0;
  std::uint32_t joined = 0;
  bool joined_as_spawned = true;  ///< The children joined so far are the first that were spawned.
  bool failing_fast = false;      ///< A fail-fast child failed: cancel new ones until a join.

  std::vector<StepNumber> undos;  ///< Those that have not ended.
  bool undoing = false;           ///< The last of them is a job now.
  std::optional<StepNumber> first_undone;

  // Its cleanup, which may take many entries.
  std::uint32_t cancelled = 0;  ///< The children before this have been told to stop.
  std::uint32_t cancel_until = 0;
  std::string cancel_reason;
  std::optional<StepNumber> forget_from;
  bool orphan = false;  ///< Its job has been removed.
  bool has_timer = false;
  Since<3, bool> undo_is_due;  ///< It is `undoing`, and has yet to make that job.
};

}  // namespace muster::runtime
