#pragma once

// The types of multi-step tasks. The steps themselves are on `Context`.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "muster/codec.hpp"
#include "muster/job.hpp"

namespace muster {

/// Thrown by any kind of step to unwind a handler that cannot go on now: its task waits, is parked,
/// or has been asked to stop. It is no `std::exception`, so that code for errors lets it pass.
///
/// To swallow it is harmless. What becomes of the job is settled already, every further step throws
/// again without running, and the handler's result is disregarded.
class Interrupted {};

/// A job to run if the task dies, expires or is cancelled.
struct Undo {
  template <class T>
  Undo(std::string_view to, const T& value, JobOptions with = {})
      : queue(to), body(encode(value)), options(std::move(with)) {}

  std::string queue;
  std::string body;  ///< Encoded.
  JobOptions options;
};

struct StepOptions {
  /// Gives the step attempts of its own. Its failures then use those and none of the job's, and the
  /// job is dead once it has none left.
  std::optional<std::uint32_t> attempts{};
  /// These need `attempts`. Unset, they are the job's.
  std::optional<Duration> backoff_min{};
  std::optional<Duration> backoff_max{};
  /// Stored before the action starts, so that nothing can lose it. It may therefore run for an
  /// action that failed, that never began, or that is still under way.
  std::optional<Undo> undo{};
};

struct LoopOptions {
  /// How many turns share a checkpoint. Each costs a sync, and a crash repeats the turns since.
  std::uint32_t checkpoint_every = 1;
};

struct ChildOptions {
  /// Unless this child succeeds, its siblings are cancelled. Otherwise the join only reports it.
  bool fail_fast = false;
  /// Without `unique`, `dedup` or `debounce`: its name already makes a child happen once.
  JobOptions job{};
};

/// How a child has ended.
struct ChildOutcome {
  std::string name;
  std::string id;
  Status status{};    ///< One that was deleted counts as cancelled.
  std::string error;  ///< Empty if it succeeded.

  [[nodiscard]] bool succeeded() const { return status == Status::succeeded; }
  /// Unless it succeeded, throws a `Fatal` that names it: a retry would get the same answer.
  void require_success() const;
};

/// A child whose result is a `T`.
template <class T = void>
struct Child : ChildOutcome {
  std::optional<T> result;  ///< Set if it succeeded.

  /// The result. Throws as `require_success` does.
  [[nodiscard]] const T& value() const {
    require_success();
    return result.value();
  }
};

template <>
struct Child<void> : ChildOutcome {};

}  // namespace muster
