#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "actors/pool/worker.hpp"
#include "api/tasks/journal.hpp"
#include "muster/handler.hpp"

namespace muster::detail {

/// What is behind a `Context`: one run of a handler, with its journal and the follow-ups that it
/// has asked for.
class Run {
 public:
  Run(actors::Attempt& attempt, std::shared_ptr<TaskServices> services,
      std::function<void()> on_settled = {});
  explicit Run(Journal& journal) : journal_(journal.shared_from_this()) {}

  [[nodiscard]] Journal& journal() const { return *journal_; }
  /// The first one. It serves for what is the same under every lease.
  [[nodiscard]] const runtime::Grant& grant() const { return journal_->first_attempt().grant(); }

  /// Throws `Error` if the job breaks a rule, or is one too many.
  void follow_up(runtime::NewJob job);
  void emit(runtime::AddRecord record);

  // These settle the journal.

  void finish(std::string result);
  void fail(actors::Failed failed) const;

 private:
  /// Throws `Error` if there is no room for one more follow-up or record of that size.
  void make_room(std::size_t bytes);

  const std::shared_ptr<Journal> journal_;
  std::mutex mutex_;
  std::vector<runtime::NewJob> follow_ups_;
  std::vector<runtime::AddRecord> records_;
  std::size_t follow_up_bytes_ = 0;
};

/// Calls a function handler, or lets it go on if it is warm. Whatever it throws is the job's
/// failure, not a crash.
actors::Outcome run_handler(const Handler& handler, actors::Attempt& attempt,
                            const std::shared_ptr<TaskServices>& services);

}  // namespace muster::detail
