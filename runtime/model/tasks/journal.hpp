#pragma once

// How a worker runs a task without asking for each step: it gets the task's *record* with the
// lease, and sends all that is new in *exchanges*. While the task waits, the worker may keep its
// handler in memory, and go on from there.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/model/cluster/level.hpp"
#include "runtime/model/tasks/task.hpp"

namespace muster::runtime {

/// One step of a task's record, of any kind.
struct StepEntry {
  static constexpr FeatureLevel needs_level = 3;

  enum class Kind : std::uint8_t { step, checkpoint, sleep, await, first, child, undo, join, map };
  enum class State : std::uint8_t {
    open,  ///< It has no answer yet. Of a step: its retry is due.
    done,
    retrying,
    failed,  ///< A step has no attempts left.
    signal,
    child,
    timeout,
  };

  std::string name;
  Kind kind{};
  State state{};
  std::uint64_t order = 0;  ///< Grows in the order in which answers were recorded.
  /// A step's value or its error, a signal's payload, or a child's id. It is unset if it is over
  /// `limits::record_value_bytes`, or if the exchange that this answers has brought it.
  std::optional<std::string> value;
  std::uint32_t failures = 0;  ///< Of a step with attempts of its own.
  std::optional<Millis> due;   ///< Of a sleep or a retry, by the shard's clock: only to compare.
  std::string winner;          ///< The signal or the child that came first.
  std::uint32_t total = 0;     ///< The children of a join or a map.
  /// All of those, if they are few and small. Otherwise none.
  std::vector<ChildOutcome> children;
};

std::string_view name(StepEntry::Kind kind);
std::string_view name(StepEntry::State state);

struct RecordPage {
  static constexpr FeatureLevel needs_level = 3;

  std::uint32_t next = 0;  ///< Where the record goes on. Zero at its end.
  std::vector<StepEntry> entries;
};

/// A query. -> RecordPage; Nothing below level 3, where each step must be asked for by `GetStep`
struct ReadRecord {
  static constexpr FeatureLevel needs_level = 3;

  JobRef job;
  std::uint32_t from = 0;
};

/// A query for anyone, with the whole value. -> StepEntry, or Nothing
struct ShowStep {
  static constexpr FeatureLevel needs_level = 3;

  JobId id;
  std::string name;
};

/// A worker that keeps the handlers of waiting tasks in memory. It is only a hint.
struct Keeper {
  std::uint64_t id = 0;  ///< Drawn at random by the worker. Zero is none.
  /// A task that wakes is reserved for it, for `reservation`. That needs a clock which moves.
  bool offered_first = true;
  NodeId router = 0;  ///< Filled in by the router.
};

inline constexpr Millis reservation{20};

/// In a lease: its grants are to bring their records.
struct WithRecord {
  std::uint64_t keeper = 0;  ///< It then also takes the tasks that are reserved for it.
};

/// In the grant of a job that has steps or streams.
struct Resumption {
  /// Set if this worker is the task's keeper: the lease that suspended it. Nothing has happened
  /// since, and `record` has only the answer to one of its waits, if there is one.
  std::optional<Fence> resumes;
  RecordPage record;
  std::uint64_t written = 0;  ///< Writes after an earlier answer than this have all been stored.
};

/// One of the things that a task is blocked on.
struct WaitFor {
  enum class Kind : std::uint8_t { sleep, await, first, join, retry };

  std::string name;
  Kind kind{};
  std::vector<std::string> signals;  ///< An await has one.
  bool child = false;                ///< For `first`.
  bool any = false;                  ///< For `join`, which on a map's name waits for that map.
  std::optional<Millis> within;      ///< Also a sleep's duration. It counts from the first time.
};

/// Where a handler is when it writes outside any step. That is the same in a replay.
struct WritePosition {
  std::uint64_t after = 0;  ///< The greatest order among the answers that it has had.
  std::uint32_t index = 0;  ///< How many such writes it has made since.
};

/// All that a running task has to record or ask, as one change. -> Exchanged
struct Exchange {
  static constexpr FeatureLevel needs_level = 3;

  struct Write {
    std::string stream;
    std::string item;
    std::optional<WritePosition> position;  ///< With it, a replay's write is dropped.
  };
  struct Value {
    std::string name;
    std::string value;
    std::optional<Millis> took;  ///< By the worker's clock. It is only for people.
  };
  /// It uses one of the step's attempts. The job's attempt goes on.
  struct Failure {
    std::string name;
    FailStep how;
  };

  JobRef job;
  /// From 1 under each lease. One that is sent again under its number is not applied again.
  std::uint64_t number = 0;
  std::optional<std::string> progress;
  std::vector<Write> writes;
  std::vector<Value> values;       ///< The first write wins.
  std::vector<Value> checkpoints;  ///< The last write wins.
  std::vector<Failure> failures;
  /// Only one is answered, that whose event came first, so that a race's losers use up nothing.
  std::vector<WaitFor> waits;
  bool suspend = false;  ///< Unless it answers something, the lease ends and the task waits.
  Keeper keeper;
};

struct Exchanged {
  static constexpr FeatureLevel needs_level = 3;

  bool suspended = false;
  std::optional<Millis> due_in;  ///< Until the first timer among the waits.
  /// The sleeps that have begun, and then the answers in their order.
  std::vector<StepEntry> entries;
  /// A keeper's lone sleep of up to `longest_held_sleep` is answered at once, if its queue has no
  /// other work. The worker must then keep the answer back until this long after it has asked.
  Millis pause{0};
};

/// About what it costs to give up a lease and get another.
inline constexpr Millis longest_held_sleep{2};

/// Makes a task ready that the lease of this token has suspended. -> Done; STALE
struct WakeTask {
  static constexpr FeatureLevel needs_level = 3;

  JobRef job;
};

}  // namespace muster::runtime
