#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/model/box.hpp"
#include "runtime/model/cluster/level.hpp"
#include "runtime/model/id.hpp"
#include "runtime/model/resources.hpp"
#include "runtime/model/sqs/message.hpp"
#include "runtime/model/time.hpp"

namespace muster::runtime {

enum class Status : std::uint8_t {
  scheduled,
  ready,
  running,
  waiting,
  succeeded,
  dead,
  cancelled,
  expired,
};
inline constexpr std::size_t status_count = 8;

constexpr bool is_finished(Status status) { return status >= Status::succeeded; }
std::string_view name(Status status);
std::optional<Status> parse_status(std::string_view text);

/// What decides when a job runs, beyond its delay and its place. An empty name is none.
struct Scheduling {
  std::int32_t priority = 0;  ///< Higher first, among the jobs of its tenant.
  std::optional<WallTime> at;
  std::string key;     ///< Jobs of one key run one at a time, in order, through retries.
  std::string tenant;  ///< Tenants take turns.
  Resources needs;
  // A job has at most one of these four.
  std::string unique;    ///< One in its queue while it is unfinished.
  std::string dedup;     ///< One in its queue within `dedup_for`, or the queue's window.
  std::string debounce;  ///< Replaces the job of that name that has not started.
  std::optional<Millis> dedup_for;
  Since<3, std::string> name;  ///< One in its queue for as long as it is kept.
  /// It is a message to the actor of its key. That makes its queue an actors' queue, its DEDUP name
  /// counts for that actor alone, and as a child it is an *ask*, which fails if it closes a cycle.
  Since<3, bool> to_actor;

  /// The one of the four that it has.
  [[nodiscard]] const std::string& claim() const {
    return !unique.empty() ? unique : !dedup.empty() ? dedup : name ? *name : debounce;
  }
  /// The name that picks its part of a wide queue. Empty if any part will do.
  [[nodiscard]] const std::string& affinity() const { return key.empty() ? claim() : key; }
};

/// What a job may ask for. Whatever is unset follows its queue's settings.
struct JobOptions {
  Millis delay{0};
  std::optional<Millis> lease;  ///< Disque's RETRY. Zero means at most once.
  std::optional<Millis> ttl;
  std::optional<Millis> max_run;
  std::optional<std::uint32_t> attempts;
  std::optional<Millis> backoff_min;
  std::optional<Millis> backoff_max;
  Box<Scheduling> scheduling;
  Box<std::string> trace;   ///< A W3C traceparent. The jobs that this one makes inherit it.
  bool from_event = false;  ///< It was made of a life-cycle event, and so publishes none.
  Box<Message> message;     ///< Only a declared queue takes one from a client.
};

struct NewJob {
  std::string queue;
  std::string body;
  JobOptions options;
};

/// How a job's attempts have ended so far. A redrive keeps them.
struct Tally {
  std::uint32_t failures = 0;
  std::uint32_t crashes = 0;
  std::uint32_t lapses = 0;
  std::uint32_t releases = 0;
  std::uint32_t nacks = 0;
  std::uint32_t additional_deliveries = 0;  ///< Disque's: requeues by a lapse or by ENQUEUE.
};

/// A job must meet all that is set.
struct JobFilter {
  std::optional<std::string> tenant;
  std::optional<std::string> key;
  std::optional<std::string> error;  ///< Is somewhere in the job's error.
  std::optional<WallTime> finished_from;
  std::optional<WallTime> finished_before;
  Since<3, std::string> name;
  Since<3, std::string> worker;  ///< Of its latest attempt.

  [[nodiscard]] bool empty() const {
    return !tenant && !key && !error && !finished_from && !finished_before && !name && !worker;
  }
};

struct StreamInfo {
  std::string name;
  std::uint64_t next = 0;  ///< The index after its last item.
};

/// A job as a reader sees it, with its queue's settings filled in.
struct JobInfo {
  JobId id;
  std::string queue;
  Status status{};
  std::uint32_t attempt = 0;   ///< Attempts begun, not counting those handed back.
  std::uint32_t attempts = 0;  ///< Attempts allowed.
  Tally tally;
  WallTime created;
  std::optional<WallTime> finished;
  Millis delay{0};
  Millis lease{0};                       ///< Zero for a job that runs at most once.
  std::optional<Millis> expires_within;  ///< What is left of its TTL.
  std::optional<Millis> requeue_within;  ///< Until its delay ends, or its lease lapses to a retry.
  std::string waiting_for;  ///< Why an unfinished job is not running, for people; may be empty.
  std::string progress;
  std::string error;  ///< Of the latest attempt that failed.
  std::string body;
  std::string result;
  Box<Scheduling> scheduling;
  Box<std::string> trace;
  std::string worker;  ///< Of the latest attempt.
  std::optional<JobId> parent;
  std::uint32_t steps = 0;  ///< Of every kind, children included.
  std::uint32_t children = 0;
  std::uint32_t children_finished = 0;
  bool parked = false;      ///< It is waiting for an operator to redrive it.
  Box<JobOptions> options;  ///< As it was added, without its queue's settings.
  Since<3, std::vector<StreamInfo>> streams;
};

}  // namespace muster::runtime
