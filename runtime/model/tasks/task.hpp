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
  /// If its parent is undone, its own undos run even though it has succeeded.
  Since<3, bool> undoable;
};

/// Adds items to a *map*, whose children the shard starts by itself, so many at a time. They are
/// named "NAME/0" and so on, and only a `Join` of the map's name sees them. -> Count, of its items
struct MapItems {
  static constexpr FeatureLevel needs_level = 3;

  struct Item {
    std::string body;
  };

  NewJob job;               ///< The children's queue and options. It has no body.
  std::uint32_t first = 0;  ///< The index of the first item. Those that the map has are skipped.
  std::vector<Item> items;
  std::optional<std::uint32_t> parallel;  ///< Unset, all start at once.
  bool fail_fast = false;                 ///< If one does not succeed, the others are cancelled.
  bool undoable = false;
  ShardId width = 1;  ///< Of the children's queue. Filled in by the router.
};

/// Waits for the first of some signals, a child's end and a timeout, and uses up only that one.
/// -> StepEntry
struct First {
  static constexpr FeatureLevel needs_level = 3;

  std::vector<std::string> signals;
  bool child = false;  ///< One that no join has returned. No later join will.
  std::optional<Millis> within;
};

/// Waits until all the children that no earlier join has returned have finished, and returns them.
/// With `any` it waits for one, and returns those that have finished by then. Under a map's name it
/// waits for that map's children. -> Joined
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
  std::variant<SetStep, FailStep, Sleep, AwaitSignal, Spawn, Join, Undo, First, MapItems> action;
};

/// Signals queue up until they are awaited. -> Done; NOJOB; TOOLATE if the job has finished
struct Signal {
  JobId job;
  std::string name;
  std::string payload;
  Since<3, std::string> dedup;  ///< If the job has had a signal with this key, it is dropped.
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
  JobId id;          ///< Zero for a map's item that never started.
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
  std::string detail;     ///< For people: an error, a child's id, the start of a value.
  Since<3, Millis> took;  ///< How long a step ran, if its worker has said so.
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
  Since<3, std::uint32_t> item;  ///< Its index, if the step is a map.
  Since<3, bool> undoable;       ///< The job's undos are kept until its parent lets go of it.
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

/// Cancels a child too, and is answered by `ChildUnwound` once the undos of the child and of its
/// descendants have run.
struct UnwindChild {
  static constexpr FeatureLevel needs_level = 3;

  Parent parent;
  JobId child;
  std::string reason;
  bool undo = false;  ///< Even if it has succeeded.
};

struct ChildUnwound {
  static constexpr FeatureLevel needs_level = 3;

  Parent parent;
  bool was_undone = false;  ///< It had succeeded.
};

/// The parent of an undoable child will no longer ask for its undos.
struct ReleaseChild {
  static constexpr FeatureLevel needs_level = 3;

  JobId child;
};

}  // namespace muster::runtime
