#pragma once

#include <mutex>
#include <set>

#include "runtime/model/id.hpp"

namespace muster::actors {

/// While it lives, its owner is the one to log the failure of a job's attempt.
///
/// A worker's lease and a shard's leader both log a failure, since each may be alone in its
/// process. Where they share one, and so its log, this keeps the leader silent. Thread-safe.
class FailureLogGuard {
 public:
  explicit FailureLogGuard(const runtime::JobId& job) : job_(job) {
    const std::lock_guard lock{all().mutex};
    all().jobs.insert(job_);
  }
  FailureLogGuard(const FailureLogGuard&) = delete;
  FailureLogGuard& operator=(const FailureLogGuard&) = delete;
  ~FailureLogGuard() {
    const std::lock_guard lock{all().mutex};
    all().jobs.erase(all().jobs.find(job_));
  }

  [[nodiscard]] static bool exists(const runtime::JobId& job) {
    const std::lock_guard lock{all().mutex};
    return all().jobs.contains(job);
  }

 private:
  struct Guarded {
    std::mutex mutex;
    std::multiset<runtime::JobId> jobs;
  };

  /// Never destroyed, since a node may be a static object that stops later.
  static Guarded& all() {
    static auto* const guarded = new Guarded;
    return *guarded;
  }

  runtime::JobId job_;
};

}  // namespace muster::actors
