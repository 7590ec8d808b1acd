#pragma once

// What can be done with a declared queue and its messages. A message is sent by `Add` and received
// by `Fetch`. These types are stored as declared here: see encoding.hpp before changing a field.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "runtime/model/queue.hpp"
#include "runtime/model/sqs/declaration.hpp"

namespace muster::runtime {

/// Whatever is unset stays as it is.
struct QueueChange {
  QueueSettings settings;
  std::optional<Millis> delay;
  std::optional<Millis> wait;
  std::optional<Millis> life;
  std::optional<std::uint32_t> max_bytes;
  std::optional<bool> dedup_by_content;
  std::optional<bool> dedup_by_group;
  Relabel notes;
  Relabel tags;
};

/// A queue that is in use keeps its jobs and settings. -> Done; CONFLICT if it is declared already
/// and anything but its tags differs; PAUSED while the jobs of a deleted queue are being removed
struct DeclareQueue {
  bool fifo = false;
  QueueChange change;
};

/// -> Done; CONFLICT if `version` is not the queue's
struct AmendQueue {
  QueueChange change;
  std::optional<std::uint64_t> version;
};

/// Removes the unfinished jobs that it has now, in slices, and forgets what would be a repeat.
/// -> Done; PAUSED during a purge
struct PurgeQueue {};

/// Purges it, and forgets its declaration and its settings. -> Done
struct DeleteQueue {};

// A receipt is a token with looser rules. Outside FIFO queues it holds after its lease has lapsed,
// and through later receives, but not while a worker of another kind has the job.

/// The job succeeds. If the receipt no longer holds, nothing happens. -> Done; in a FIFO queue
/// STALE, unless the job has finished
struct DeleteMessage {
  JobRef receipt;
};

/// Zero hands the job back at once, having used an attempt. -> Done; STALE; NOJOB if it is gone
struct SetVisibility {
  JobRef receipt;
  Millis timeout{0};
};

/// Renews those leases of a named `Receive` that still hold. -> Leased
struct RepeatReceive {
  std::string name;
  Millis timeout{0};
};

/// -> Count, the task's number; CONFLICT while another runs
struct StartMove {
  std::string destination;
  std::optional<std::uint32_t> rate;
  /// If any are named, the task fails rather than move a job back to another queue.
  std::vector<std::string> sources;
};

/// -> Count, of the jobs that it has moved; NOJOB unless it runs
struct CancelMove {
  std::uint64_t number = 0;
};

/// But for `DeclareQueue`, each is answered with Nothing if the queue is not declared.
struct MessageCommand {
  using Action = std::variant<DeclareQueue, AmendQueue, PurgeQueue, DeleteQueue, DeleteMessage,
                              SetVisibility, RepeatReceive, StartMove, CancelMove>;
  std::string queue;
  Action action;
};

}  // namespace muster::runtime
