#pragma once

// A task is a job whose handler names its steps. Each step's answer is recorded under its name, so
// asking again gives the same answer; a name that is used for two kinds of step is a CONFLICT.
//
// All but `Signal` need a token. A step that cannot be answered yet is SUSPENDED: the lease has
// then ended without using an attempt, and the job is delivered again when it can go on.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "runtime/model/job.hpp"

namespace muster::runtime {

/// -> StepValue, the one that is stored
struct SetStep {
  std::string value;
  /// A checkpoint: the last write wins, where otherwise the first does.
  bool overwrite = false;
  std::optional<std::string> progress;
};

/// Fails the attempt on the step's account, so that it uses one of the step's attempts and none of
/// the job's. The job is dead once the step has none left. -> Status
struct FailStep {
  std::string error;
  std::uint32_t attempts = 1;
  std::optional<Millis> backoff_min;  ///< Unset, they are the job's.
  std::optional<Millis> backoff_max;
  std::optional<Millis> delay;  ///< In place of the backoff.
};

/// Counts from the first time that it is asked. -> Done
struct Sleep {
  Millis duration{0};
};

/// Takes the oldest unused signal of that name. -> StepValue; Nothing once `within` has passed
struct AwaitSignal {
  std::string signal;
  std::optional<Millis> within;
};

/// The child exists by the time that the router answers. -> Spawned
struct Spawn {
  NewJob job;
  bool fail_fast = false;  ///< Unless it succeeds, its siblings are cancelled.
  ShardId part = 0;        ///< Of the child's queue. Filled in by the router.
};

/// Waits until all the children that no earlier join has returned have finished, and returns them.
/// With `any` it waits for one, and returns those that have finished by then. -> Joined
struct Join {
  bool any = false;
  std::uint32_t skip = 0;
  std::uint32_t count = 1'000;
};

/// A job to run if the task dies, expires or is cancelled. Undos have names of their own, and one
/// that is named as a step undoes that step. -> Done
struct Undo {
  NewJob job;
};

struct Step {
  JobRef job;
  std::string name;
  std::variant<SetStep, FailStep, Sleep, AwaitSignal, Spawn, Join, Undo> action;
};

/// Signals queue up until they are awaited. -> Done; NOJOB; TOOLATE if the job has finished
struct Signal {
  JobId job;
  std::string name;
  std::string payload;
};

/// Redrives a job that is dead or parked, forgetting the step of that name and all after it.
/// -> Count
struct Rewind {
  JobId job;
  std::string step;
};

/// A query: the value of a step or a checkpoint. -> StepValue, or Nothing
struct GetStep {
  JobRef job;
  std::string name;
};

/// A query. -> Timeline, or Nothing
struct ShowHistory {
  JobId id;
};

struct StepValue {
  std::string bytes;
};

struct Spawned {
  JobId id;
  /// Between shard and router: the number of the letter that takes the child to another shard.
  std::uint64_t letter = 0;
};

struct ChildOutcome {
  std::string name;
  JobId id;
  Status status{};   ///< One that was deleted counts as cancelled.
  std::string text;  ///< Its result, or else its error.
};

/// A page may be short of `count` because of its bytes. The one past the end is empty.
struct Joined {
  std::vector<ChildOutcome> children;
  std::uint32_t total = 0;  ///< Of all pages.
};

struct Event {
  /// Stored by number: append only.
  enum class Kind : std::uint8_t {
    added,
    started,
    failed,
    crashed,
    lapsed,
    released,
    suspended,
    parked,
    redriven,
    replaced,  ///< By a debounced add.
    step,
    checkpoint,
    sleep,
    signal,
    await,
    spawn,
    child_ended,
    join,
    undo,
    undo_ended,
    succeeded,
    dead,
    cancelled,
    expired,
    omitted,  ///< Stands for events that were not kept, or do not fit.
  };

  WallTime at;
  Kind kind{};
  std::uint32_t attempt = 0;  ///< Zero if it belongs to none.
  std::string name;           ///< Of the step or signal.
  std::string worker;
  std::string detail;  ///< For people: an error, a child's id, the start of a value.
};

/// Such as "child-ended".
std::string_view name(Event::Kind kind);

struct Timeline {
  std::vector<Event> events;  ///< Oldest first.
};

// What shards tell each other about tasks.

/// The step of a task that a job was made for, and that hears how it ends.
struct Parent {
  JobId id;
  std::uint32_t step = 0;
  std::uint32_t round = 0;  ///< Of an undo: its step's number may be another's after a redrive.
};

struct ChildEnded {
  Parent parent;
  JobId child;
  Status status{};
  std::string text;
  bool has_descendants = false;  ///< That are unfinished, and that a cancel must still reach.
};

struct CancelChild {
  JobId child;
  std::string reason;
};

}  // namespace muster::runtime
