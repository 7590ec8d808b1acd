#pragma once

#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "muster/codec.hpp"
#include "muster/error.hpp"
#include "muster/job.hpp"
#include "muster/task.hpp"

namespace muster {

/// Thrown by a handler: the job is dead at once, whatever attempts it has left.
class Fatal : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

/// Thrown by a handler: the attempt fails, and the next comes after `delay`, not the backoff.
class RetryAfter : public std::runtime_error {
 public:
  RetryAfter(Duration delay, const std::string& error) : runtime_error(error), delay_(delay) {}

  [[nodiscard]] Duration delay() const noexcept { return delay_; }

 private:
  Duration delay_;
};

namespace detail {
class Run;
/// Whether so many jobs, with bodies of so many bytes, are enough for one round trip.
constexpr bool is_full_batch(std::size_t jobs, std::size_t bytes) {
  return jobs >= 1'000 || bytes >= std::size_t{4} << 20;
}
}  // namespace detail

/// A handler's view of one attempt at one job. Thread-safe. Copies refer to the same attempt, and
/// what they do after it has ended has no effect.
class Context {
 public:
  explicit Context(std::shared_ptr<detail::Run> run) : run_(std::move(run)) {}

  [[nodiscard]] const std::string& id() const;
  [[nodiscard]] const std::string& queue() const;
  /// From 1. A job that was handed back comes again with the same number.
  [[nodiscard]] std::uint32_t attempt() const;
  /// Greater each time that the job is given to a worker. Pass it to another system, so that it can
  /// refuse the writes of an earlier holder.
  [[nodiscard]] std::uint64_t fence() const;
  /// Each is empty if the job has none.
  [[nodiscard]] const std::string& key() const;
  [[nodiscard]] const std::string& tenant() const;
  /// As W3C Trace Context defines it. Follow-ups, children and undos inherit it.
  [[nodiscard]] const std::string& traceparent() const;

  /// Shows how far the job has come, in up to 1 KiB, and restarts the stall timeout.
  void progress(std::string_view text) const;

  /// Set when the handler should return as soon as it can. From then on its result or exception is
  /// disregarded, so that work cut short never passes for done: after a stall or at max-run the
  /// attempt fails, and at shutdown the job is handed back.
  [[nodiscard]] std::stop_token stop_token() const;
  [[nodiscard]] bool stop_requested() const;

  /// Adds a job in the same commit as this one's success, and not at all if the attempt fails.
  /// Refused inside a step or a loop, which a later attempt would skip.
  template <class T>
  void follow_up(std::string_view queue, const T& body, const JobOptions& options = {}) const {
    add_follow_up(queue, encode(body), options);
  }

  /// Likewise appends a record to a topic.
  template <class T>
  void emit(std::string_view topic, const T& value, std::string_view key = {}) const {
    add_record(topic, encode(value), key);
  }

  // Steps. A handler starts from its top each time that its task goes on, and each step that is
  // recorded then gives the same answer at once. Steps of all kinds share one set of names, and are
  // matched by name alone. Any of them may throw `Interrupted`, so none belongs in a destructor.

  /// Runs `action` and records what it returns, unless that is recorded already. An action that is
  /// cut off before it is recorded runs again. What it throws passes through.
  template <class Action>
  auto step(std::string_view name, const StepOptions& options, Action&& action) const {
    using T = std::remove_cvref_t<std::invoke_result_t<Action&>>;
    if constexpr (std::is_void_v<T>) {
      run_step(name, options, [&] {
        action();
        return std::string{};
      });
    } else {
      return recorded<T>(name, run_step(name, options, [&] { return encode<T>(action()); }));
    }
  }
  template <class Action>
  auto step(std::string_view name, Action&& action) const {
    return step(name, {}, action);
  }

  /// For the step whose action calls it: "<job id>/<round>/<step name>". It is the same at every
  /// retry, and changes when a redrive forgets steps so that they are done afresh.
  [[nodiscard]] std::string idempotency_key() const;
  [[nodiscard]] std::string idempotency_key(std::string_view step) const;

  /// Registers an undo by itself. Undos have their own names, and run one at a time, last first.
  void undo(std::string_view name, const Undo& job) const;

  /// Counts from the first time that it is reached. The task holds no worker meanwhile.
  void sleep(std::string_view name, Duration duration) const;

  /// Waits, with no worker, for the oldest unused signal that is named `signal`, or by default as
  /// the step. Returns its payload.
  template <class T = void>
  T await(std::string_view name, std::string_view signal = {}) const {
    [[maybe_unused]] const auto payload = await_signal(name, signal, std::nullopt);
    if constexpr (!std::is_void_v<T>) return recorded<T>(name, payload.value_or(""));
  }
  /// The same, but gives up after `timeout`. Returns a `std::optional<T>`, or without a `T`,
  /// whether the signal came.
  template <class T = void>
  [[nodiscard]] auto await_for(std::string_view name, Duration timeout,
                               std::string_view signal = {}) const {
    const auto payload = await_signal(name, signal, timeout);
    if constexpr (std::is_void_v<T>) {
      return payload.has_value();
    } else {
      return payload ? std::optional<T>{recorded<T>(name, *payload)} : std::nullopt;
    }
  }

  /// Calls `advance(state)` until it returns false, and returns the state. That is checkpointed
  /// between turns, with the latest `progress`, and a later attempt goes on from there.
  template <class State, class Advance>
  State loop(std::string_view name, State state, Advance&& advance,
             const LoopOptions& options = {}) const {
    run_loop(name, options,
             {.advance = [&] { return static_cast<bool>(advance(state)); },
              .save = [&] { return encode(state); },
              .restore = [&](std::string_view saved) { state = recorded<State>(name, saved); }});
    return state;
  }
  /// A loop that calls `visit(item)`, and shows "N of M" as progress. Only the position is
  /// recorded, so `items` must be the same at each attempt.
  template <class Range, class Visit>
  void for_each(std::string_view name, const Range& items, Visit&& visit,
                const LoopOptions& options = {}) const {
    const std::uint64_t size = std::size(items);
    auto item = std::begin(items);
    std::uint64_t position = 0;
    const auto advance = [&](std::uint64_t& done) {
      if (done >= size) return false;
      std::advance(item, done - std::exchange(position, done));
      visit(*item);
      progress(std::to_string(++done) + " of " + std::to_string(size));
      return done < size;
    };
    loop(name, std::uint64_t{0}, advance, options);
  }

  /// Starts a child, and returns its id. The same name gives the same child.
  template <class T>
  std::string spawn(std::string_view name, std::string_view queue, const T& body,
                    const ChildOptions& options = {}) const {
    return spawn_child(name, queue, encode(body), options);
  }
  /// Starts a child for each item, in batches that share a sync. They are named "NAME/0", "NAME/1"
  /// and so on, so `bodies` must be the same at each attempt until this has returned once.
  template <class Range>
  void spawn_many(std::string_view name, std::string_view queue, Range&& bodies,
                  const ChildOptions& options = {}) const {
    std::uint64_t next = 0;
    spawn_many(name, queue, bodies, options, [&](const auto&) { return std::to_string(next++); });
  }
  /// The same, with children that are named "NAME/" and then `label(item)`.
  template <class Range, class Label>
  void spawn_many(std::string_view name, std::string_view queue, Range&& bodies,
                  const ChildOptions& options, Label&& label) const {
    static_assert(!std::is_convertible_v<Range, std::string_view>,
                  "that would start a child for each character");
    spawn_children(name, queue, options, [&](const AddChild& add) {
      for (const auto& body : bodies) add(label(body), encode(body));
    });
  }

  /// Waits, with no worker, until all children have ended. Returns those that no earlier join has:
  /// in the order of spawning, or just after a `join_any`, in that of ending.
  template <class T = void>
  std::vector<Child<T>> join_all(std::string_view name) const {
    return collect<T>(name, false);
  }
  /// The same, with only a page of them in memory at a time. It calls `visit(Child<T>)`.
  template <class T = void, class Visit>
  void join_all(std::string_view name, Visit&& visit) const {
    visit_children<T>(name, false, visit);
  }
  /// Waits until a child has ended that no earlier join has returned, and returns all such. Empty
  /// if no child is left.
  template <class T = void>
  std::vector<Child<T>> join_any(std::string_view name) const {
    return collect<T>(name, true);
  }

 protected:
  [[nodiscard]] detail::Run& run() const { return *run_; }

 private:
  using AddChild = std::function<void(const std::string& label, std::string body)>;
  using VisitChild = std::function<void(ChildOutcome, std::string_view result)>;
  struct Loop {
    std::function<bool()> advance;
    std::function<std::string()> save;
    std::function<void(std::string_view)> restore;
  };

  /// No retry would make it decode, but other code may, so the task is parked rather than failed.
  template <class T>
  T recorded(std::string_view name, std::string_view value) const {
    try {
      return decode<T>(value);
    } catch (const Error& error) {
      park_undecodable(name, error);
    }
  }

  template <class T, class Visit>
  void visit_children(std::string_view name, bool any, Visit&& visit) const {
    join(name, any, [&](ChildOutcome outcome, [[maybe_unused]] std::string_view result) {
      Child<T> child;
      static_cast<ChildOutcome&>(child) = std::move(outcome);
      if constexpr (!std::is_void_v<T>) {
        if (child.succeeded()) child.result = recorded<T>(child.name, result);
      }
      visit(std::move(child));
    });
  }

  template <class T>
  std::vector<Child<T>> collect(std::string_view name, bool any) const {
    std::vector<Child<T>> children;
    visit_children<T>(name, any, [&](Child<T> child) { children.push_back(std::move(child)); });
    return children;
  }

  void add_follow_up(std::string_view queue, std::string body, const JobOptions& options) const;
  void add_record(std::string_view topic, std::string body, std::string_view key) const;
  std::string run_step(std::string_view name, const StepOptions& options,
                       const std::function<std::string()>& action) const;
  [[nodiscard]] std::optional<std::string> await_signal(std::string_view name,
                                                        std::string_view signal,
                                                        std::optional<Duration> timeout) const;
  void run_loop(std::string_view name, const LoopOptions& options, const Loop& loop) const;
  [[nodiscard]] std::string spawn_child(std::string_view name, std::string_view queue,
                                        std::string body, const ChildOptions& options) const;
  void spawn_children(std::string_view name, std::string_view queue, const ChildOptions& options,
                      const std::function<void(const AddChild&)>& list) const;
  void join(std::string_view name, bool any, const VisitChild& visit) const;
  [[noreturn]] void park_undecodable(std::string_view name, const Error& error) const;

  std::shared_ptr<detail::Run> run_;
};

}  // namespace muster
