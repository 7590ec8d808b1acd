#pragma once

#include <fmt/core.h>

#include <concepts>
#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <variant>
#include <vector>

#include "muster/batch.hpp"
#include "muster/codec.hpp"
#include "muster/durable_message.hpp"
#include "muster/error.hpp"
#include "muster/job.hpp"
#include "muster/task.hpp"

namespace muster {

class Context;
class First;

namespace detail {
class Run;

/// No retry would make the body decode. So its job is dead, or parked if it has recorded steps:
/// those show that other code could read it, and its undos must not run for a bad deploy.
[[noreturn]] void refuse_body(const Context& context, const Fatal& error);

/// Calls `function`, and gives `std::monostate` in place of `void`.
template <class Function>
auto value_of(Function&& function) {
  if constexpr (std::is_void_v<decltype(function())>) {
    function();
    return std::monostate{};
  } else {
    return function();
  }
}

template <class T>
concept Iterable = requires(T& items) {
  std::begin(items);
};

}  // namespace detail

/// A handler's view of its job. Thread-safe. Copies refer to the same run of the handler, and what
/// they do after that has ended has no effect. A run may span many waits, each of which ends a
/// lease: `attempt`, `fence` and the stop token follow the present one.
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

  /// Appends an item of up to 1 MiB to one of the job's streams, which `Job::follow` reads. It is
  /// stored within a few milliseconds, and before the job ends. A replay writes nothing twice, but
  /// an action that runs again writes again.
  template <class T>
  void write(std::string_view stream, const T& item) const {
    write_item(stream, encode(item));
  }

  /// Likewise writes a line of text to the stream "log", which keeps its last 4 MiB.
  void log(std::string_view line) const;
  template <class Argument, class... Others>
  void log(fmt::format_string<const Argument&, const Others&...> format, const Argument& argument,
           const Others&... others) const {
    log(fmt::vformat(format, fmt::make_format_args(argument, others...)));
  }

  /// Adds a job in the same commit as this one's success, and not at all if the attempt fails.
  /// Refused inside a step or a loop, which a later attempt would skip.
  template <class T>
  void follow_up(std::string_view queue, const T& body, const JobOptions& options = {}) const {
    add_follow_up(queue, encode(body), options);
  }

  /// Likewise sends a message to a durable actor of the class `A`.
  template <class A, MessageOf<A> M>
  void tell(std::string_view queue, std::string_view key, const M& message,
            const JobOptions& options = {}) const {
    add_message(queue, key, encode_message(message), options);
  }

  /// Likewise appends a record to a topic.
  template <class T>
  void emit(std::string_view topic, const T& value, std::string_view key = {}) const {
    add_record(topic, encode(value), key);
  }

  // Steps. After a crash, a retry or a long wait a handler starts from its top, and each step that
  // is recorded then gives the same answer at once. Steps of all kinds share one set of names, and
  // are matched by name alone. To use a name twice parks the task: see `scope`. Any of them may
  // throw `Interrupted`, so none belongs in a destructor.

  /// Runs `action` and records what it returns, unless that is recorded already. An action that is
  /// cut off before it is recorded runs again. What it throws passes through, unless the step has
  /// `attempts`. A value that cannot be recorded parks the task.
  template <class Action>
  auto step(std::string_view name, const StepOptions& options, Action&& action) const {
    using T = std::remove_cvref_t<std::invoke_result_t<Action&>>;
    if constexpr (std::is_void_v<T>) {
      run_step(name, options, [&] {
        action();
        return std::string{};
      });
    } else {
      return recorded<T>(name,
                         run_step(name, options, [&] { return to_record<T>(name, action()); }));
    }
  }
  template <class Action>
  auto step(std::string_view name, Action&& action) const {
    return step(name, StepOptions{}, action);
  }
  /// A step that tasks which began before that version pass over. Returns a `std::optional`, or if
  /// the action returns nothing, whether the task has the step.
  template <class Action>
  auto step(std::string_view name, SinceVersion since, const StepOptions& options,
            Action&& action) const {
    using T = std::remove_cvref_t<std::invoke_result_t<Action&>>;
    const bool has_step = began_since(name, since);
    if constexpr (std::is_void_v<T>) {
      if (has_step) step(name, options, action);
      return has_step;
    } else {
      return has_step ? std::optional<T>{step(name, options, action)} : std::nullopt;
    }
  }
  // A template, so that braces in its place still mean `StepOptions`.
  template <std::same_as<SinceVersion> Since, class Action>
  auto step(std::string_view name, Since since, Action&& action) const {
    return step(name, since, StepOptions{}, action);
  }

  /// Declares the version of the handler's code, before any step. Returns the version with which
  /// this task began, which is 0 if that code declared none.
  std::uint32_t version(std::uint32_t current) const;

  /// A view of the job whose steps' names start with "PREFIX/". Scopes nest. The names of signals
  /// and streams stay as they are.
  [[nodiscard]] Context scope(std::string_view prefix) const;

  /// Runs each branch on a thread of its own, and returns their results as a tuple. A branch is a
  /// `muster::step(…)`, or any function that takes nothing or a `Context`; one that returns nothing
  /// gives a `std::monostate`.
  ///
  /// If a branch throws, the others end at their next wait or new step. What is running by then is
  /// recorded, and `all` throws the exception of the first in the list that has one.
  template <class... Branches>
  requires(!detail::Iterable<Branches> && ...) auto all(Branches&&... branches) const {
    std::tuple<std::optional<decltype(call_branch(branches))>...> results;
    return std::apply(
        [&](auto&... result) {
          run_branches({std::function<void()>{[&] { result.emplace(call_branch(branches)); }}...});
          return std::tuple<decltype(call_branch(branches))...>{std::move(*result)...};
        },
        results);
  }
  /// The same with a branch `visit(item)` for each of up to 1,000 items. Returns a vector of their
  /// results, if they have any.
  template <detail::Iterable Range, class Visit>
  auto all(Range&& items, Visit&& visit) const {
    using T = std::remove_cvref_t<decltype(visit(*std::begin(items)))>;
    std::vector<std::optional<std::conditional_t<std::is_void_v<T>, std::monostate, T>>> results;
    std::vector<std::function<void()>> branches;
    for (auto item = std::begin(items); item != std::end(items); ++item) {
      branches.emplace_back([&, item, index = branches.size()] {
        results[index].emplace(detail::value_of([&] { return visit(*item); }));
      });
    }
    results.resize(branches.size());
    run_branches(branches);
    if constexpr (!std::is_void_v<T>) {
      std::vector<T> values;
      values.reserve(results.size());
      for (auto& result : results) values.push_back(std::move(*result));
      return values;
    }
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

  /// Waits, with no worker, for whichever comes first of `muster::signal(name)`, `muster::child()`
  /// and `muster::after(timeout)`. Only the winner is used up.
  First first(std::string_view name, const std::vector<Trigger>& triggers) const;

  /// Calls `advance(state)` until it returns false, and returns the state. That is checkpointed
  /// between turns, with the latest `progress`, and a later attempt goes on from there.
  template <class State, class Advance>
  State loop(std::string_view name, State state, Advance&& advance,
             const LoopOptions& options = {}) const {
    run_loop(name, options,
             {.advance = [&] { return static_cast<bool>(advance(state)); },
              .save = [&] { return to_record<State>(name, state); },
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

  /// Runs a child for each item, `parallel` at a time, and waits with no worker until all have
  /// ended. Returns them in the order of the items. They are named as by `spawn_many`, and no join
  /// sees them.
  template <class T = void, class Range>
  std::vector<Child<T>> map(std::string_view name, std::string_view queue, Range&& items,
                            const MapOptions& options = {}) const {
    static_assert(!std::is_convertible_v<Range, std::string_view>,
                  "that would start a child for each character");
    std::vector<Child<T>> children;
    const auto list = [&](const AddItem& add) {
      for (const auto& item : items) add(encode(item));
    };
    map_items(name, queue, options, list, [&](ChildOutcome outcome, std::string_view result) {
      children.push_back(to_child<T>(std::move(outcome), result));
    });
    return children;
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
  friend class First;
  friend void detail::refuse_body(const Context& context, const Fatal& error);

  using AddItem = std::function<void(std::string body)>;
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
      park_undecodable(name, typeid(T), error);
    }
  }

  /// Likewise: a retry would only run the action again.
  template <class T>
  std::string to_record(std::string_view name, const T& value) const {
    try {
      return encode<T>(value);
    } catch (const Error& error) {
      park_unencodable(name, typeid(T), error);
    }
  }

  template <class Branch>
  auto call_branch(Branch& branch) const {
    if constexpr (std::is_invocable_v<Branch&>) {
      return detail::value_of(branch);
    } else {
      Context job = *this;
      return detail::value_of([&] { return branch(job); });
    }
  }

  template <class T>
  Child<T> to_child(ChildOutcome outcome, [[maybe_unused]] std::string_view result) const {
    Child<T> ended;
    static_cast<ChildOutcome&>(ended) = std::move(outcome);
    if constexpr (!std::is_void_v<T>) {
      // A child's name has its scope already.
      if (ended.succeeded()) ended.result = Context{run_}.recorded<T>(ended.name, result);
    }
    return ended;
  }

  template <class T, class Visit>
  void visit_children(std::string_view name, bool any, Visit&& visit) const {
    join(name, any, [&](ChildOutcome outcome, std::string_view result) {
      visit(to_child<T>(std::move(outcome), result));
    });
  }

  template <class T>
  std::vector<Child<T>> collect(std::string_view name, bool any) const {
    std::vector<Child<T>> children;
    visit_children<T>(name, any, [&](Child<T> ended) { children.push_back(std::move(ended)); });
    return children;
  }

  [[nodiscard]] std::string full_name(std::string_view name) const;
  void write_item(std::string_view stream, std::string item) const;
  [[nodiscard]] bool began_since(std::string_view name, SinceVersion since) const;
  void run_branches(const std::vector<std::function<void()>>& branches) const;
  void add_follow_up(std::string_view queue, std::string body, const JobOptions& options) const;
  void add_message(std::string_view queue, std::string_view key, std::string body,
                   const JobOptions& options) const;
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
  void map_items(std::string_view name, std::string_view queue, const MapOptions& options,
                 const std::function<void(const AddItem&)>& list, const VisitChild& visit) const;
  [[noreturn]] void park_undecodable(std::string_view name, const std::type_info& type,
                                     const Error& error) const;
  [[noreturn]] void park_unencodable(std::string_view name, const std::type_info& type,
                                     const Error& error) const;

  std::shared_ptr<detail::Run> run_;
  std::string prefix_;  ///< Of its scope, with the slash.
};

/// What came first, in `Context::first`.
class First {
 public:
  using Kind = Trigger::Kind;

  Kind kind{};
  std::string name;  ///< Of the signal or the child.
  std::string id;    ///< Of the child.

  /// The signal's. One that is not a `T` parks the task, as in `await`.
  template <class T>
  [[nodiscard]] T payload() const {
    if (kind != Kind::signal) throw Error{ErrorCode::invalid, "only a signal has a payload"};
    return job_.recorded<T>(step_, payload_);
  }

 private:
  friend class Context;
  First(Context job, std::string_view step) : job_(std::move(job)), step_(step) {}

  Context job_;
  std::string step_;
  std::string payload_;
};

/// A branch for `Context::all` that takes one step.
template <class Action>
[[nodiscard]] auto step(std::string_view name, StepOptions options, Action action) {
  return [name = std::string{name}, options = std::move(options), action = std::move(action)](
             const Context& job) { return job.step(name, options, action); };
}
template <class Action>
[[nodiscard]] auto step(std::string_view name, Action action) {
  return step(name, StepOptions{}, std::move(action));
}

}  // namespace muster
