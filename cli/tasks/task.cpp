#include "cli/tasks/task.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <thread>

#include "cli/jobs/job_words.hpp"

namespace muster::cli {
namespace {

/// `muster work` stops the command long before this if the job's lease cannot be renewed.
constexpr std::chrono::seconds task_patience{60};
constexpr std::chrono::milliseconds task_retry_pause{250};

std::string inherited(const char* name, const char* otherwise = "") {
  const char* const text = std::getenv(name);
  return text != nullptr ? text : otherwise;
}

}  // namespace

Task::Task(ClientOptions options)
    : options_(std::move(options)), token_(inherited("MUSTER_LEASE")) {
  auto job = runtime::parse_job_ref(token_);
  if (job && job->fence) return;
  throw UsageError{
      fmt::format("this only works in a job's command, under `muster work`: "
                  "MUSTER_LEASE is {}",
                  token_.empty() ? "not set" : "not a lease token")};
}

Answer Task::call(const char* command, const Words& arguments) {
  Words words{command, token_};
  append(words, arguments);
  Answer answer = insist(words);
  if (!answer.is_error()) return answer;
  if (answer.code() == "SUSPENDED") throw Suspended{describe_refusal(answer)};
  // The script has changed under the job. No retry can help until a person has looked at it.
  if (answer.code() == "CONFLICT") insist({"FAIL", token_, "PARK", "ERROR", answer.bytes});
  throw Failure{describe_refusal(answer)};
}

std::string Task::idempotency_key(const std::string& step) const {
  return fmt::format("{}/{}/{}", token_.substr(0, token_.find(':')), inherited("MUSTER_ROUND", "0"),
                     step);
}

Answer Task::insist(const Words& words) {
  const auto deadline = std::chrono::steady_clock::now() + task_patience;
  for (;;) {
    try {
      if (!client_) client_.emplace(options_);
      return client_->ask(words);
    } catch (const Disconnected&) {
      if (std::chrono::steady_clock::now() > deadline) throw;
      client_.reset();
      std::this_thread::sleep_for(task_retry_pause);
    }
  }
}

}  // namespace muster::cli
