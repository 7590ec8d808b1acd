#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "actors/broker.hpp"
#include "actors/pool/worker.hpp"
#include "api/tasks/journal.hpp"
#include "muster/supervisors/keeper.hpp"

namespace muster::cli {

struct CommandOptions {
  std::vector<std::string> argv;
  std::string servers;       ///< For MUSTER_SERVER.
  runtime::Millis grace{0};  ///< A cancelled job's command has no longer than this to end.
  /// The worker has been told to stop, and takes no more jobs.
  std::stop_token draining;
  /// Stops every command, as the end of the grace period would.
  std::stop_token hurry;
  /// Told why, on a worker's thread, if the command turns out not to be a program that can run.
  std::function<void(std::string)> on_unusable;
  std::shared_ptr<actors::Broker> broker;
  std::shared_ptr<detail::TaskServices> tasks;
};

/// Runs a command for each job: the body is its input, its output the result, and its errors the
/// log. A warm script keeps its thread, so `run` may be under way on several.
class CommandWorker final : public actors::Worker {
 public:
  explicit CommandWorker(CommandOptions options) : options_(std::move(options)) {}

  actors::Outcome run(actors::Attempt& attempt) override;

 private:
  /// Settles the journal's run.
  void run_command(detail::Journal& journal);
  actors::Outcome not_started(std::error_code error) const;

  const CommandOptions options_;
  std::mutex mutex_;
  std::unique_ptr<supervisors::Keeper> idle_keeper_;
};

}  // namespace muster::cli
