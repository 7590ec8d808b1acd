#pragma once

// Operations that find and describe jobs and queues.

#include "protocol/operations/selection.hpp"
#include "protocol/spec.hpp"

namespace muster::protocol {

/// A job, with what SHOW says beside it. The wire has its TTL, delay and lease in whole seconds.
struct JobReport {
  runtime::JobInfo job;
  std::size_t copies = 0;
  std::vector<std::string> nodes;  ///< That hold it, or are about to.
  runtime::Millis next_timer{0};
  std::string options;  ///< See `own_options`.
};

enum class JobDetail : std::uint8_t { id, brief, all };

struct ListJobs {
  runtime::ScanJobs scan;  ///< Without its statuses and its filter.
  JobSelection selection;
  JobDetail detail{};  ///< `brief` leaves out bodies and results.
  bool to_the_end = false;
};

struct JobListing {
  runtime::Cursor cursor = 0;
  std::vector<runtime::JobId> ids;  ///< In place of `jobs`, for `JobDetail::id`.
  std::vector<JobReport> jobs;
};

struct ListQueues {
  runtime::ScanQueues scan;
  std::uint64_t shortest = 0;  ///< In ready jobs.
  std::optional<std::uint64_t> longest;
  std::uint64_t import_rate = 0;  ///< Disque's. No queue imports, so more than 0 finds none.
  bool with_details = false;
  bool to_the_end = false;
};

struct QueueListing {
  runtime::Cursor cursor = 0;
  std::vector<std::string> names;  ///< In place of `queues`, without details.
  std::vector<runtime::QueueInfo> queues;
};

extern const Spec<runtime::ShowJob, std::optional<JobReport>> get_job;
extern const Spec<runtime::FindJob, std::optional<runtime::Added>> find_job;
extern const Spec<runtime::ShowHistory, std::optional<runtime::Timeline>> get_history;
extern const Spec<ListJobs, JobListing> list_jobs;
extern const Spec<ListQueues, QueueListing> list_queues;

// The parts of their replies.
void reply_job(ReplyVisitor& out, JobReport& report);
void reply_event(ReplyVisitor& out, runtime::Event& event);

}  // namespace muster::protocol
