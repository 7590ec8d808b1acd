#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "actors/pool/worker.hpp"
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
};

/// Runs a command for each job: the body is its input, and its output the result.
class CommandWorker final : public actors::Worker {
 public:
  explicit CommandWorker(CommandOptions options) : options_(std::move(options)) {}

  actors::Outcome run(actors::Attempt& attempt) override;

 private:
  actors::Outcome not_started(std::error_code error) const;

  const CommandOptions options_;
  supervisors::Keeper keeper_;
};

/// Throws a `Failure` unless `program` names an executable file, by its path or through PATH.
void require_program(const std::string& program);

}  // namespace muster::cli
