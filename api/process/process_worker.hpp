#pragma once

#include <memory>
#include <optional>
#include <string>

#include "actors/pool/worker.hpp"
#include "api/process/channel.hpp"
#include "api/process/messages.hpp"
#include "api/process/recycling.hpp"
#include "muster/supervisors/keeper.hpp"

namespace muster::detail {

/// Runs jobs in one long-lived child: a second run of this program, serving a `ProcessHandler`.
class ProcessWorker : public actors::Worker {
 public:
  /// Returns once the child is ready, and throws if it does not get so far. A child that is asked
  /// to stop is killed after `stop_timeout`.
  ProcessWorker(std::string handler, StepLink link, runtime::Millis stop_timeout,
                std::shared_ptr<Recycling> recycling);
  ~ProcessWorker() override;

  actors::Outcome run(actors::Attempt& attempt) override;
  std::optional<std::string> reason_to_retire() override;

 private:
  void start_child();
  /// Ends the channel, and waits for the child to go.
  supervisors::ProcessExit end_child();
  /// Nothing if the child has gone without an answer.
  std::optional<actors::Outcome> converse(actors::Attempt& attempt);
  [[nodiscard]] std::optional<FromChild> receive() const;

  const std::string handler_;
  const StepLink link_;
  const runtime::Millis stop_timeout_;
  const std::shared_ptr<Recycling> recycling_;
  Recycling::Life life_;
  supervisors::Keeper keeper_;
  std::optional<Channel> channel_;  ///< Set while there is a child to wait for.
};

}  // namespace muster::detail
