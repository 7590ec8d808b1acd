#include "api/tasks/errors.hpp"

#include <utility>

#include "runtime/model/text.hpp"

namespace muster {

StepFailed::StepFailed(std::string step, std::string error, std::exception_ptr cause)
    : runtime_error("step " + detail::in_quotes(step) + ": " + error),
      step_(std::move(step)),
      error_(std::move(error)),
      cause_(std::move(cause)) {}

namespace detail {
namespace {

ErrorCode to_public_code(runtime::ErrorCode code) {
  using Code = runtime::ErrorCode;
  switch (code) {
    case Code::too_big: return ErrorCode::too_big;
    case Code::no_job: return ErrorCode::not_found;
    case Code::max_length: return ErrorCode::queue_full;
    case Code::paused: return ErrorCode::paused;
    case Code::no_space: return ErrorCode::no_space;
    case Code::out_of_range: return ErrorCode::out_of_range;
    case Code::no_replicas:
    case Code::unavailable: return ErrorCode::unavailable;
    case Code::unknown: return ErrorCode::unknown_outcome;
    case Code::too_late: return ErrorCode::too_late;
    case Code::invalid:
    case Code::bad_id:
    case Code::stale:
    case Code::cancelled:
    case Code::suspended:
    case Code::conflict:
    case Code::no_auth:
    case Code::no_permission: break;
  }
  return ErrorCode::invalid;
}

constexpr const char* foreign_exception = "an exception that is not a std::exception";

std::exception_ptr cause_of(const std::exception& error) {
  const auto* outer = dynamic_cast<const std::nested_exception*>(&error);
  return outer != nullptr ? outer->nested_ptr() : nullptr;
}

/// The step of the `StepFailed` or `AskFailed` that `thrown` is, or that is nested in it.
std::optional<std::string> failed_step_in(std::exception_ptr thrown) {
  while (thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const StepFailed& failed) {
      return failed.step();
    } catch (const AskFailed& failed) {
      return failed.step();
    } catch (const std::nested_exception& outer) {
      thrown = outer.nested_ptr();
    } catch (...) {
      break;
    }
  }
  return std::nullopt;
}

}  // namespace

Error to_public(const runtime::Error& error) {
  return {to_public_code(error.code), runtime::printable(error.message, 1'000)};
}

void require_valid(const runtime::Command& command) {
  if (const auto broken = runtime::check(command)) throw to_public(*broken);
}

std::string with_causes(const std::exception& error) {
  std::string text = error.what();
  for (std::exception_ptr cause = cause_of(error); cause;) {
    try {
      std::rethrow_exception(std::exchange(cause, nullptr));
    } catch (const std::exception& inner) {
      const std::string more = std::string{": "} + inner.what();
      if (!text.ends_with(more)) text += more;  // Many quote the cause themselves.
      cause = cause_of(inner);
    } catch (...) {
      text.append(": ").append(foreign_exception);
    }
  }
  return text;
}

actors::Failed to_failure(const Fatal& error) {
  return {.error = with_causes(error), .fatal = true};
}

actors::Failed to_failure(const RetryAfter& error) {
  return {.error = with_causes(error), .delay = error.delay()};
}

actors::Failed current_failure() {
  actors::Failed failed;
  try {
    throw;
  } catch (const Fatal& error) {
    failed = to_failure(error);
  } catch (const RetryAfter& error) {
    failed = to_failure(error);
  } catch (const std::exception& error) {
    failed.error = with_causes(error);
  } catch (...) {
    failed.error = foreign_exception;
  }
  auto step = failed_step_in(std::current_exception());
  if (!step) return failed;
  return {.error = std::move(failed.error), .fatal = true, .steps = {std::move(*step)}};
}

std::string in_quotes(std::string_view name) { return "'" + runtime::printable(name) + "'"; }

}  // namespace detail
}  // namespace muster
