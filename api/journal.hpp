#pragma once

#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <unordered_set>
#include <vector>

#include "actors/pool/worker.hpp"
#include "api/step_link.hpp"

namespace muster::detail {

/// One attempt's access to its task's recorded steps. Thread-safe.
///
/// When a step finds that the attempt cannot go on, the outcome is settled here first, and only
/// then is `Interrupted` thrown. So it does not matter what the handler does with the exception.
class Journal {
 public:
  using Action = decltype(runtime::Step::action);
  /// Hears the outcome of an attempt that is interrupted, before its handler has unwound.
  using OnInterrupt = std::function<void(actors::Outcome)>;

  /// Marks this thread as being inside a step's action, or with no name, inside a loop.
  class Scope {
   public:
    Scope(Journal& journal, std::string_view step);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    friend class Journal;
    Journal& journal_;
    const std::string_view step_;
    const std::thread::id thread_ = std::this_thread::get_id();
  };

  Journal(const actors::Attempt& attempt, StepLink link, OnInterrupt on_interrupt);

  // These throw `Interrupted`, or a refusal as `Error`.

  /// The value of a step or a checkpoint.
  [[nodiscard]] std::optional<std::string> find(std::string_view name);
  runtime::Reply write(std::string_view name, Action action);
  /// In one round trip.
  std::vector<runtime::Reply> ask(const std::vector<StepRequest>& requests);
  void require_running();
  /// The task waits for an operator to redrive it.
  [[noreturn]] void park(std::string reason);

  [[nodiscard]] runtime::Step request(std::string_view name, Action action) const;

  /// The step whose action is calling. Threads that an action starts count as inside it, as long
  /// as no other action runs beside it.
  [[nodiscard]] std::optional<std::string> current_step() const;
  [[nodiscard]] bool is_within_scope() const;

  /// The exception that is being handled came from this step's action. It may yet be caught, so it
  /// counts only if it leaves the handler. Zero attempts mean that the step has none of its own.
  void blame(actors::FailedStep step);
  /// Names in `failed` the step that the exception being handled came from, if any.
  [[nodiscard]] actors::Failed attribute(actors::Failed failed) const;

  /// Ends the attempt. Returns the outcome that stands, which is an interruption's if there was
  /// one.
  [[nodiscard]] actors::Outcome conclude(actors::Outcome outcome);

 private:
  [[noreturn]] void interrupt(actors::Outcome outcome);
  [[noreturn]] void raise(const runtime::Error& refusal);

  const actors::Attempt& attempt_;
  const StepLink link_;
  const OnInterrupt on_interrupt_;

  mutable std::mutex mutex_;
  bool over_ = false;
  std::optional<actors::Outcome> interruption_;
  /// Hashes of the names that this attempt has used, if it began with no step recorded.
  std::unordered_set<std::size_t> used_;
  std::vector<const Scope*> scopes_;
  std::exception_ptr failure_;
  actors::FailedStep failed_step_;
};

}  // namespace muster::detail
