#include "cli/tasks/task.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "cli/failure.hpp"

namespace muster::cli {

std::unique_ptr<Task> current_task(const ClientOptions& options) {
  const std::string text = inherited("MUSTER_LEASE");
  auto token = runtime::parse_job_ref(text);
  if (!token || !token->fence) {
    throw UsageError{
        fmt::format("this only works in a job's command, under `muster work`: MUSTER_LEASE is {}",
                    text.empty() ? "not set" : "not a lease token")};
  }
  if (auto task = task_at_worker(*token)) return task;
  return task_at_server(options, *token);
}

std::string inherited(const char* name) {
  const char* const text = std::getenv(name);
  return text != nullptr ? text : "";
}

std::vector<std::string> step_variables(const runtime::JobRef& token, const std::string& step) {
  const std::string round = inherited("MUSTER_ROUND");
  // The key is the same in every attempt, until an operator has the step forgotten.
  return {"MUSTER_STEP=" + step, fmt::format("MUSTER_IDEMPOTENCY_KEY={}/{}/{}", to_string(token.id),
                                             round.empty() ? "0" : round, step)};
}

}  // namespace muster::cli
