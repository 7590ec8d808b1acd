#pragma once

#include <stdexcept>
#include <string>

namespace muster {

/// Later versions may add codes.
enum class ErrorCode {
  invalid,          ///< An argument breaks a rule, or a value does not encode or decode.
  too_big,          ///< A body, a name or a list is past its limit.
  not_found,        ///< There is no such job, or it is past its retention.
  queue_full,       ///< The queue is at its `max_length`.
  paused,           ///< The queue takes no new jobs.
  no_space,         ///< The disk is nearly full.
  unavailable,      ///< The node cannot answer, and certainly changed nothing.
  unknown_outcome,  ///< The node did not answer, and may have made the change.
  job_failed,       ///< The job that was waited for ended without succeeding.
  cannot_start,     ///< The data folder, a port, the cluster or a worker could not be had.
  timed_out,        ///< `TestNode::drain` gave up.
  too_late,         ///< The job has finished, so it takes no signal.
  out_of_range,     ///< A topic does not have that offset, or no longer has it.
};

/// What Muster throws. `what()` is for people, and is safe to print.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : runtime_error(message), code_(code) {}

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace muster
