#pragma once

#include <optional>
#include <string>

#include "client/client.hpp"

namespace muster::cli {

/// The job whose command this process is part of, as `muster work` describes it in the environment.
class Task {
 public:
  /// Throws a `UsageError` outside a job.
  explicit Task(ClientOptions options);

  /// Sends `command` with the job's token before its `arguments`. Every step is recorded under its
  /// name, so it is sent again through an outage. Throws `Suspended` if the job now waits, and any
  /// other refusal as a `Failure`.
  Answer call(const char* command, const Words& arguments);

  /// The same in every attempt, until an operator has the step forgotten.
  [[nodiscard]] std::string idempotency_key(const std::string& step) const;

 private:
  Answer insist(const Words& words);

  ClientOptions options_;
  std::string token_;
  std::optional<Client> client_;
};

}  // namespace muster::cli
