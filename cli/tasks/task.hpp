#pragma once

#include <string>

#include "cli/connect.hpp"

namespace muster::cli {

/// The job whose command this process is part of, as `muster work` describes it in the environment.
class Task {
 public:
  /// Throws a `UsageError` outside a job.
  explicit Task(const ClientOptions& options);

  /// Sends the request under the job's token, again and again through an outage. Throws `Suspended`
  /// if the job now waits, and any other refusal as a `Failure`.
  template <class Request, class Reply>
  Reply call(const protocol::Spec<Request, Reply>& spec,
             std::type_identity_t<Request> request) try {
    request.job = token_;
    auto reply = client_.try_call(spec, std::move(request));
    if (!reply) throw_refusal(reply.error());
    return std::move(*reply);
  } catch (const client::Unreachable& failure) {
    throw with_advice(failure);
  }

  /// The same in every attempt, until an operator has the step forgotten.
  [[nodiscard]] std::string idempotency_key(const std::string& step) const;

 private:
  [[noreturn]] void throw_refusal(const runtime::Error& refusal);

  runtime::JobRef token_;
  client::Client client_;
};

}  // namespace muster::cli
