#include "cli/tasks/task.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "cli/failure.hpp"
#include "protocol/operations/leases.hpp"

namespace muster::cli {
namespace {

/// `muster work` stops the command long before this if the job's lease cannot be renewed.
constexpr client::Patience task_patience{.outage = std::chrono::seconds{60}};

std::string inherited(const char* name, const char* otherwise = "") {
  const char* const text = std::getenv(name);
  return text != nullptr ? text : otherwise;
}

runtime::JobRef inherited_token() {
  const std::string text = inherited("MUSTER_LEASE");
  if (auto token = runtime::parse_job_ref(text); token && token->fence) return *token;
  throw UsageError{
      fmt::format("this only works in a job's command, under `muster work`: "
                  "MUSTER_LEASE is {}",
                  text.empty() ? "not set" : "not a lease token")};
}

}  // namespace

Task::Task(const ClientOptions& options)
    : token_(inherited_token()), client_(options.servers, task_patience) {}

void Task::throw_refusal(const runtime::Error& refusal) {
  if (refusal.code == runtime::ErrorCode::suspended) throw Suspended{client::describe(refusal)};
  // The script has changed under the job. No retry can help until a person has looked at it.
  if (refusal.code == runtime::ErrorCode::conflict) {
    std::ignore = client_.try_call(
        protocol::fail_job, {.job = token_, .error = "CONFLICT " + refusal.message, .park = true});
  }
  throw Failure{client::describe(refusal)};
}

std::string Task::idempotency_key(const std::string& step) const {
  return fmt::format("{}/{}/{}", to_string(token_.id), inherited("MUSTER_ROUND", "0"), step);
}

}  // namespace muster::cli
