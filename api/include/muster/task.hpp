#pragma once

// The types of multi-step tasks. The steps themselves are on `Context`.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "muster/codec.hpp"
#include "muster/error.hpp"
#include "muster/job.hpp"

namespace muster {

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
  /// Gives the step attempts of its own. Its failures then use those and none of the job's, and
  /// once it has none left it throws `StepFailed`.
  std::optional<std::uint32_t> attempts{};
  /// These need `attempts`. Unset, they are the job's.
  std::optional<Duration> backoff_min{};
  std::optional<Duration> backoff_max{};
  /// Stored before the action starts, so that nothing can lose it. It may therefore run for an
  /// action that failed, that never began, or that is still under way.
  std::optional<Undo> undo{};
};

/// Marks a step as only for the tasks that began with `version` or later: see `Context::version`.
struct SinceVersion {
  std::uint32_t version = 0;
};

[[nodiscard]] constexpr SinceVersion since(std::uint32_t version) { return {version}; }

/// One of the things that `Context::first` waits for. The three functions below make them.
struct Trigger {
  enum class Kind { signal, child, timeout };

  Kind kind{};
  std::string signal{};
  Duration timeout{0};
};

[[nodiscard]] inline Trigger signal(std::string_view name) {
  return {.kind = Trigger::Kind::signal, .signal = std::string{name}};
}
/// The end of a child that no join has returned. No later join returns it either.
[[nodiscard]] inline Trigger child() { return {.kind = Trigger::Kind::child}; }
[[nodiscard]] inline Trigger after(Duration timeout) {
  return {.kind = Trigger::Kind::timeout, .timeout = timeout};
}

struct LoopOptions {
  /// How many turns share a checkpoint. Each costs a sync, and a crash repeats the turns since.
  std::uint32_t checkpoint_every = 1;
};

struct ChildOptions {
  /// Unless this child succeeds, its siblings are cancelled. Otherwise the join only reports it.
  bool fail_fast = false;
  /// Without `name`, `unique`, `dedup` or `debounce`: its step already makes a child happen once.
  JobOptions job{};
  /// If the parent dies, expires or is cancelled, this child's undos run even if it has succeeded.
  bool undoable = false;
};

struct MapOptions {
  /// How many of the children may be unfinished at a time. Unset, all start at once.
  std::optional<std::uint32_t> parallel{};
  /// If one does not succeed, the others are cancelled.
  bool fail_fast = false;
  /// As in `ChildOptions`.
  bool undoable = false;
  /// As in `ChildOptions`, and without `key`.
  JobOptions job{};
};

/// How a child has ended.
struct ChildOutcome {
  std::string name;
  std::string id;     ///< Empty for an item of a map that was cancelled before it started.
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
