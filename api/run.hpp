#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "actors/pool/worker.hpp"
#include "api/journal.hpp"
#include "muster/handler.hpp"

namespace muster::detail {

/// What is behind a `Context`: an attempt, its steps, and the follow-ups that its handler has asked
/// for.
class Run {
 public:
  Run(actors::Attempt& attempt, StepLink link, Journal::OnInterrupt on_interrupt = {});

  [[nodiscard]] actors::Attempt& attempt() const { return *attempt_; }
  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] Journal& journal() { return journal_; }

  void set_progress(std::string_view text);
  /// The latest that the handler has reported.
  [[nodiscard]] std::optional<std::string> progress() const;

  /// Throws `Error` if the job breaks a rule, or is one too many.
  void follow_up(runtime::NewJob job);
  void emit(runtime::AddRecord record);

  // These end the attempt. They return the outcome that stands: see `Journal::conclude`.

  [[nodiscard]] actors::Outcome finish(std::string result);
  [[nodiscard]] actors::Outcome fail(actors::Failed failed);

 private:
  /// Throws `Error` if there is no room for one more follow-up or record of that size.
  void make_room(std::size_t bytes);

  const std::shared_ptr<actors::Attempt> attempt_;
  const std::string id_;
  Journal journal_;
  mutable std::mutex mutex_;
  std::optional<std::string> progress_;
  std::vector<runtime::NewJob> follow_ups_;
  std::vector<runtime::AddRecord> records_;
  std::size_t follow_up_bytes_ = 0;
};

actors::Failed to_failure(const Fatal& error);
actors::Failed to_failure(const RetryAfter& error);
/// Of the exception that is being handled.
actors::Failed current_failure();

/// Calls a function handler. Whatever it throws is the job's failure, not a crash.
actors::Outcome run_handler(const Handler& handler, actors::Attempt& attempt, const StepLink& link);

}  // namespace muster::detail
