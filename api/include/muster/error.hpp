#pragma once

#include <chrono>
#include <exception>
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
  timed_out,        ///< An `ask` or `TestNode::drain` gave up.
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

/// Thrown by a handler: the job is dead at once, whatever attempts it has left.
class Fatal : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

/// Thrown by a handler: the attempt fails, and the next comes after `delay`, not the backoff.
class RetryAfter : public std::runtime_error {
 public:
  RetryAfter(std::chrono::milliseconds delay, const std::string& error)
      : runtime_error(error), delay_(delay) {}

  [[nodiscard]] std::chrono::milliseconds delay() const noexcept { return delay_; }

 private:
  std::chrono::milliseconds delay_;
};

/// Thrown by a step that has used up its own attempts, then and in every replay. Catch it to fall
/// back on something else. If it leaves the handler, itself or nested, the job is dead.
class StepFailed : public std::runtime_error {
 public:
  StepFailed(std::string step, std::string error, std::exception_ptr cause = nullptr);

  [[nodiscard]] const std::string& step() const noexcept { return step_; }
  /// The text of what its action threw last.
  [[nodiscard]] const std::string& error() const noexcept { return error_; }
  /// That exception. Null in a replay, so decide nothing by it.
  [[nodiscard]] std::exception_ptr cause() const noexcept { return cause_; }

 private:
  std::string step_;
  std::string error_;
  std::exception_ptr cause_;
};

/// Thrown by any kind of step to unwind a handler that cannot go on now: it is dropped from memory
/// while its task waits, its task is parked, or it has been asked to stop. It is no
/// `std::exception`, so that code for errors lets it pass.
///
/// To swallow it is harmless. What becomes of the job is settled already, every further step throws
/// again without running, and the handler's result is disregarded.
class Interrupted {};

}  // namespace muster
