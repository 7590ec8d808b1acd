#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "muster/codec.hpp"

namespace muster {

using Duration = std::chrono::milliseconds;
/// Amounts by name, such as `{{"gpu", 1}, {"ram", 8}}`.
using Resources = std::map<std::string, std::uint64_t>;

/// The last four are final, though a dead job can be redriven.
enum class Status { scheduled, ready, running, waiting, succeeded, dead, cancelled, expired };

[[nodiscard]] std::string_view to_string(Status status);

// Options structs gain members only at their end, so designated initialisers keep compiling.

/// Whatever is unset follows the settings of the job's queue.
struct JobOptions {
  Duration delay{0};
  std::optional<std::uint32_t> attempts{};
  std::optional<Duration> backoff_min{};
  std::optional<Duration> backoff_max{};
  std::optional<Duration> max_run{};  ///< Of one attempt.
  std::optional<Duration> ttl{};      ///< The job expires if it is unfinished by then.
  /// Once a handler has seen the job it is never run again, whatever becomes of that attempt.
  bool at_most_once = false;
  /// Not before this time, in place of `delay`.
  std::optional<std::chrono::system_clock::time_point> at{};
  std::int32_t priority =
      0;                 ///< Higher first, among its tenant's jobs. Up to a million either way.
  std::string key{};     ///< Jobs of one key run one at a time, in order, through retries.
  std::string tenant{};  ///< Tenants take turns, so a flood from one does not delay the others.
  Resources needs{};     ///< Only for a pool that offers that much.
  // A job has at most one of the next three. If its queue has a job of that name, adding gives
  // that.
  std::string unique{};    ///< One while it is unfinished.
  std::string debounce{};  ///< Replaces the body and delay of one that has not started.
  std::string dedup{};     ///< One within `dedup_for`, or its queue's window, even once finished.
  std::optional<Duration> dedup_for{};
  std::string traceparent{};  ///< As W3C Trace Context defines it.
  /// Your own id for the job, which `Node::find` takes. While the queue keeps a job of this name,
  /// finished or not, adding gives that one. It excludes `unique`, `debounce` and `dedup`.
  std::string name{};
};

struct JobInfo {
  std::string id;
  std::string queue;
  Status status{};
  std::uint32_t attempt = 0;   ///< Attempts begun, not counting those handed back.
  std::uint32_t attempts = 0;  ///< Attempts allowed.
  std::uint32_t failures = 0;  ///< Attempts that a handler failed.
  std::uint32_t crashes = 0;   ///< Attempts whose worker died.
  std::uint32_t lapses = 0;    ///< Attempts whose lease ran out.
  std::uint32_t releases = 0;  ///< Times that it was handed back.
  std::chrono::system_clock::time_point created;
  std::optional<std::chrono::system_clock::time_point> finished;
  std::string progress;
  std::string error;   ///< Of the latest attempt that failed.
  std::string body;    ///< Encoded; see `decode`.
  std::string result;  ///< Encoded.
  /// Why an unfinished job is not running, for people: which key, limit, signal or child.
  std::string waiting_for;
  bool parked = false;  ///< It is `waiting` for a redrive, and `error` says why.
  std::int32_t priority = 0;
  std::string key;
  std::string tenant;
  Resources needs;
  std::string traceparent;
  std::string worker;  ///< Of the latest attempt.
  std::optional<std::string> parent;
  std::uint32_t steps = 0;  ///< Of every kind, children included.
  std::uint32_t children = 0;
  std::uint32_t children_finished = 0;
  std::string name;
};

struct SignalOptions {
  /// A signal with a key that the job has had before is dropped, so sending it again is safe.
  std::string dedup{};
};

struct FollowOptions {
  std::uint64_t from = 0;  ///< The index of the first item.
  bool wait = true;        ///< Without it, only the items that are there already.
};

/// A line of a job's history.
struct JobEvent {
  std::chrono::system_clock::time_point at;
  std::string event;          ///< As HISTORY names it, such as "started", "step" or "child-ended".
  std::uint32_t attempt = 0;  ///< Zero if it belongs to none.
  std::string name;           ///< Of the step or signal.
  std::string worker;
  std::string detail;            ///< For people: an error, a child's id, the start of a value.
  std::optional<Duration> took;  ///< How long a step ran, if its worker has timed it.
};

namespace detail {
class Client;
}

/// A handle to a job that is stored. Thread-safe and cheap to copy. Once its node has shut down,
/// all but `id` throw `Error`.
class Job {
 public:
  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] JobInfo info() const;
  /// Its attempts, steps and signals, oldest first.
  [[nodiscard]] std::vector<JobEvent> history() const;
  /// Whether adding found this job by its `name`, `unique`, `dedup` or `debounce`, and made none.
  [[nodiscard]] bool existed() const { return existed_; }

  /// Blocks until the job has succeeded, and returns its result. If it ends in any other way,
  /// throws `Error` with the code `job_failed` and the job's own error.
  template <class T = void>
  T wait() const {
    [[maybe_unused]] const std::optional<std::string> result = await(std::nullopt);
    if constexpr (!std::is_void_v<T>) return decode<T>(result.value_or(""));
  }

  /// The same, but gives up after `timeout` of real time. Returns a `std::optional<T>`, or without
  /// a `T`, whether the job has succeeded.
  template <class T = void>
  [[nodiscard]] auto wait_for(Duration timeout) const {
    const std::optional<std::string> result = await(timeout);
    if constexpr (std::is_void_v<T>) {
      return result.has_value();
    } else {
      return result ? std::optional<T>{decode<T>(*result)} : std::nullopt;
    }
  }

  /// Signals queue up until the task awaits them. Throws `too_late` if it has finished.
  void signal(std::string_view name, const SignalOptions& options = {}) const {
    send_signal(name, {}, options);
  }
  template <class T>
  void signal(std::string_view name, const T& payload, const SignalOptions& options = {}) const {
    send_signal(name, encode(payload), options);
  }

  /// Calls `visit(item)` for each item of one of the job's streams as it is written, until the job
  /// has finished or `visit` returns false. An item is decoded as a `T`. Without a `T` it is a
  /// `std::string` of its bytes, which suits the stream "log".
  template <class T = void, class Visit>
  void follow(std::string_view stream, Visit&& visit, const FollowOptions& options = {}) const {
    const auto take = [&](std::string& item) {
      if constexpr (std::is_void_v<T>) {
        return visit(item);
      } else {
        return visit(decode<T>(item));
      }
    };
    follow_items(stream, options, [&](std::string& item) {
      if constexpr (std::is_void_v<decltype(take(item))>) {
        take(item);
        return true;
      } else {
        return static_cast<bool>(take(item));
      }
    });
  }

  /// The whole value of a step or a checkpoint, or the payload that a wait was given. Nothing if
  /// the task has no such value yet.
  template <class T>
  [[nodiscard]] std::optional<T> step_value(std::string_view name) const {
    const std::optional<std::string> value = find_step_value(name);
    return value ? std::optional<T>{decode<T>(*value)} : std::nullopt;
  }

  /// Ends the job and its descendants, stops their handlers, and starts their undos. False if it
  /// had finished.
  bool cancel() const;
  /// Makes a dead, expired or parked job ready again, with fresh attempts. A task goes on after its
  /// last finished step. False if the job is none of these, or its undos are still running.
  bool redrive() const;
  /// The same, but forgets that step and all that were recorded after it. Throws if it cannot.
  void redrive_from(std::string_view step) const;
  /// Redrives it with a corrected body. It keeps its id, and its steps before `from_step`, or all.
  /// Throws if it cannot.
  template <class T>
  void redrive_with(const T& body, std::optional<std::string> from_step = {}) const {
    redrive_encoded(encode(body), std::move(from_step));
  }
  /// Deletes the job, whatever its status. False if it was gone. If it is running, its handler is
  /// asked to stop at its next heartbeat.
  bool remove() const;

 private:
  friend class Cron;
  friend class Node;
  friend class UntypedRef;
  Job(std::shared_ptr<detail::Client> client, std::string id, bool existed = false);

  void send_signal(std::string_view name, std::string payload, const SignalOptions& options) const;
  void redrive_encoded(std::string body, std::optional<std::string> from_step) const;
  void follow_items(std::string_view stream, const FollowOptions& options,
                    const std::function<bool(std::string&)>& visit) const;
  [[nodiscard]] std::optional<std::string> find_step_value(std::string_view name) const;
  [[nodiscard]] std::optional<std::string> await(std::optional<Duration> timeout) const;

  std::shared_ptr<detail::Client> client_;
  std::string id_;
  bool existed_;
};

}  // namespace muster
