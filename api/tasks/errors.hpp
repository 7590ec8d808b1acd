#pragma once

// Between the exceptions that handlers see and throw, and the runtime's errors and outcomes.

#include <string>
#include <string_view>

#include "actors/pool/worker.hpp"
#include "muster/error.hpp"
#include "runtime/model/command.hpp"

namespace muster::detail {

/// Its step has recorded the failure, so no further attempt could end otherwise.
class AskFailed : public Error {
 public:
  AskFailed(std::string step, const std::string& message)
      : Error(ErrorCode::job_failed, message), step_(std::move(step)) {}

  [[nodiscard]] const std::string& step() const noexcept { return step_; }

 private:
  std::string step_;
};

Error to_public(const runtime::Error& error);

/// Throws `Error` if the command breaks a rule.
void require_valid(const runtime::Command& command);

/// Its text, and that of each exception which `std::throw_with_nested` has put in it.
std::string with_causes(const std::exception& error);

actors::Failed to_failure(const Fatal& error);
actors::Failed to_failure(const RetryAfter& error);
/// Of the exception that is being handled. It is fatal if a `StepFailed` or an `AskFailed` is
/// nested in it.
actors::Failed current_failure();

/// A step's name, as errors show it.
std::string in_quotes(std::string_view name);

}  // namespace muster::detail
