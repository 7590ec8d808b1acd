#pragma once

// Operations that add jobs, or act on them by id or in bulk.

#include "protocol/operations/selection.hpp"
#include "protocol/spec.hpp"

namespace muster::protocol {

/// What has become of one job of a batch.
struct IdOrRefusal {
  std::optional<runtime::Error> error;
  runtime::JobId id;
};

void reply_id(ReplyVisitor& out, IdOrRefusal& job);
void reply_ids(ReplyVisitor& out, std::vector<IdOrRefusal>& jobs);

struct AddJob {
  runtime::Add add;
  /// Disque's three. The cluster must have `copies` members, and the others have no effect.
  std::optional<std::uint64_t> copies;
  std::optional<runtime::Millis> timeout;
  bool async = false;
};

struct JobIds {
  std::vector<runtime::JobRef> jobs;
};

struct JobsOfQueue {
  std::string queue;
  std::optional<std::uint64_t> count;
  JobSelection selection;
};

extern const Spec<AddJob, runtime::Added> add_job;
extern const Spec<std::vector<runtime::NewJob>, std::vector<IdOrRefusal>> add_jobs;
extern const Spec<JobIds, runtime::Count> ack_jobs, nack_jobs, enqueue_jobs, dequeue_jobs,
    delete_jobs, redrive_jobs, cancel_jobs;
extern const Spec<runtime::Rewind, runtime::Count> rewind_job;
/// Without a body, RESP takes it for one of the two above.
extern const Spec<runtime::Redrive, runtime::Count> redrive_job;
/// `redrive_queue` takes the dead jobs unless statuses are named.
extern const Spec<JobsOfQueue, runtime::Count> redrive_queue, cancel_queue;
/// The reply has only the status, and the result or the error.
extern const Spec<runtime::AwaitJob, std::optional<runtime::JobInfo>> await_result;

}  // namespace muster::protocol
