#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "cli/tasks/step_process.hpp"
#include "runtime/model/tasks/journal.hpp"

namespace muster::cli {

/// The job whose command this process is part of. Its functions ride out an outage. They throw
/// `Suspended` if the job now waits, and any other refusal as a `Failure`.
class Task {
 public:
  using VisitChildren = std::function<void(const std::vector<runtime::ChildOutcome>&)>;

  virtual ~Task() = default;

  /// Runs the step's command, unless it is recorded.
  virtual StepOutcome step(const Step& step) = 0;
  /// A sleep, an await or a first.
  virtual runtime::StepEntry wait(runtime::WaitFor wait) = 0;
  virtual std::optional<std::string> read_checkpoint(const std::string& name) = 0;
  virtual void checkpoint(const std::string& name, runtime::SetStep value) = 0;
  virtual void progress(const std::string& text) = 0;
  virtual void write(const std::string& stream, std::vector<std::string> items) = 0;
  /// Returns the child's id.
  virtual std::string spawn(const std::string& name, runtime::Spawn child) = 0;
  virtual void undo(const std::string& name, runtime::NewJob job) = 0;
  /// Visits the children a page at a time.
  virtual void join(const std::string& name, bool any, const VisitChildren& visit) = 0;
  /// Each batch is whole: it has the children's options, and the index of its first item.
  virtual void map(const std::string& name, std::vector<runtime::MapItems> batches,
                   const VisitChildren& visit) = 0;
};

/// The task as the `muster work` that runs it has it. Where that is out of reach, as under a lease
/// that was taken by hand, it asks the server. Throws a `UsageError` outside a job.
std::unique_ptr<Task> current_task(const ClientOptions& options);

std::unique_ptr<Task> task_at_server(const ClientOptions& options, const runtime::JobRef& token);
/// Null if no worker of this user's has that lease.
std::unique_ptr<Task> task_at_worker(const runtime::JobRef& token);

/// The value of a variable, or else the empty text.
std::string inherited(const char* name);

/// What a step's command gets in its environment.
std::vector<std::string> step_variables(const runtime::JobRef& token, const std::string& step);

}  // namespace muster::cli
