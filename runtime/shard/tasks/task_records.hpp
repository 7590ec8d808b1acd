#pragma once

// The rows of multi-step tasks. They are stored as declared here: see encoding.hpp before changing
// a field.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "runtime/model/tasks/journal.hpp"
#include "runtime/shard/records.hpp"

namespace muster::runtime {

/// A step's place among those of its task, from 0.
using StepNumber = std::uint32_t;

/// The latest failure of a step, as an exchange has recorded it.
struct StepFailure {
  std::string error;
  std::optional<ElapsedTime> retry_at;  ///< Unset if it has no attempt left.
};

struct ValueStep {
  std::optional<std::string> value;  ///< Unset while the step has only failed.
  bool checkpoint = false;
  std::uint32_t failures = 0;
  std::uint32_t life = 0;  ///< The task's, when they were counted.
  Since<3, StepFailure> failure;
  Since<3, Millis> took;
};

struct SleepStep {
  Millis duration{0};
  ElapsedTime due;
  Since<3, bool> answered;  ///< Unset if only SLEEP has asked for it, which records no end.
};

struct AwaitStep {
  std::string signal;
  std::optional<ElapsedTime> due;
  bool answered = false;
  std::optional<std::string> payload;
};

struct FirstStep {
  std::optional<ElapsedTime> due;
  StepEntry::State state = StepEntry::State::open;
  std::string winner;
  std::string value;  ///< The signal's payload, or the child's id.
};

/// How a child or an undo has ended.
struct Ending {
  Moment when;
  JobId job;
  Status status{};
  std::string text;
  Since<3, ElapsedTime> at;
};

struct ChildStep {
  JobId id;
  bool fail_fast = false;
  std::uint32_t spawned_as = 0;  ///< Its place in the order of spawning.
  std::uint32_t ended_as = 0;    ///< And in that of ending.
  std::optional<Ending> ending;
  bool has_descendants = false;
  Since<3, bool> undoable;
};

struct MapStep {
  StepNumber step = 0;
  NewJob job;  ///< Its children's queue and options.
  std::uint32_t parallel = 1;
  bool fail_fast = false;
  bool undoable = false;
  ShardId width = 1;
  std::uint32_t items = 0;
  std::uint32_t started = 0;  ///< They start in order.
  std::uint32_t ended = 0;
  ElapsedTime last_ending;
  std::optional<std::string> stop_reason;  ///< Set once no further item may start.
  std::uint32_t cancelled = 0;             ///< Those before this have been told to fail fast.
  bool answered = false;
};

struct MapItem {
  std::string body;  ///< Until it starts.
  JobId id;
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
  std::variant<ValueStep, SleepStep, AwaitStep, ChildStep, JoinStep, UndoStep, FirstStep, MapStep>
      what;
};

struct UnusedSignal {
  std::string name;
  Payload payload;
  ElapsedTime arrived;
};

/// All of a task's maps together.
struct Maps {
  std::uint32_t count = 0;
  std::uint64_t items = 0;
  std::uint64_t ended = 0;          ///< With those that will never start.
  std::vector<StepNumber> failing;  ///< Those whose children are yet to be told to fail fast.
};

/// See unwinding.hpp.
struct Unwinding {
  StepNumber steps_left = 0;
  std::uint32_t item = 0;     ///< The next, if the last of those is a map.
  std::uint32_t awaited = 0;  ///< The children that have not answered.
  bool undo = false;
  bool was_undone = false;     ///< Something that had succeeded.
  std::vector<Parent> askers;  ///< Each is answered at the end.
};

struct Stream {
  std::string name;
  std::uint64_t first = 0;  ///< The index of its oldest item.
  std::uint64_t next = 0;
  std::uint64_t bytes = 0;
};

/// How far a handler's writes between its steps have come. See streams.hpp.
struct WriteMark {
  Fence fence{};  ///< Of the lease that wrote last.
  std::uint64_t after = 0;
  std::uint64_t writes = 0;            ///< How many there have been after that answer.
  std::uint64_t settled = 0;           ///< How many of those only a replay can pass again.
  std::vector<std::uint64_t> digests;  ///< Of the first of the others.
};

struct LastExchange {
  Fence fence{};
  std::uint64_t number = 0;
};

/// What a job has once it has a step, a signal or a stream. It outlives the job until its cleanup
/// is done.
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

  Since<3, LastExchange> exchanged;
  /// What it was last suspended for, with only the first of its timers.
  Since<3, std::vector<WaitFor>> waits;
  Since<3, std::vector<std::string>> blamed;  ///< The steps that its latest failure has named.
  Since<3, std::vector<Stream>> streams;
  Since<3, WriteMark> written;
  Since<3, std::uint32_t> signal_keys;
  Since<3, Maps> maps;
  Since<3, std::uint32_t> undoable;  ///< How many of its children and maps are.
  Since<3, Unwinding> unwinding;
  Since<3, bool> kept_for_parent;       ///< It is an orphan whose undos its parent may yet ask for.
  Since<3, std::vector<JobId>> asks;    ///< Those that have not ended, if it has a key.
  Since<3, std::vector<JobId>> probed;  ///< The origins of the latest probes that have passed.
};

}  // namespace muster::runtime
