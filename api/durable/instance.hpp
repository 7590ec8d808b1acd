#pragma once

#include <memory>
#include <optional>
#include <string>

#include "api/durable/hosting.hpp"
#include "api/durable/leased_run.hpp"
#include "api/durable/turn.hpp"

namespace muster::detail::durable {

/// An actor in memory: the user's object, and the state that its finishes have sent so far.
///
/// A finish may yet be refused. So the object is trusted with a run only if the run's grant brings
/// the very state that is here, and is made anew otherwise.
class Instance {
 public:
  Instance(std::shared_ptr<const Hosting> hosting, std::string key)
      : hosting_(std::move(hosting)), key_(std::move(key)) {}

  /// Handles the run's messages, for as long as it goes on.
  void handle(const std::shared_ptr<LeasedRun>& run);
  /// Calls the object's hook, and destroys it.
  void passivate();

 private:
  void take_turn(LeasedRun& run, actors::Attempt& attempt,
                 const std::shared_ptr<TaskServices>& services);
  [[nodiscard]] const ActorClass::Message& find_handler(const Context& job,
                                                        std::string_view& body) const;
  void catch_up(LeasedRun& run, const Turn& turn);
  void activate(const Turn& turn);
  /// What the handler has done to the actor.
  [[nodiscard]] runtime::ActorChange change_by(Turn& turn) const;
  void roll_back();
  [[nodiscard]] std::shared_ptr<TaskServices> services_for_previews(
      const std::shared_ptr<LeasedRun>& run) const;

  const std::shared_ptr<const Hosting> hosting_;
  const std::string key_;
  std::unique_ptr<ActorObject> object_;
  std::optional<std::string> state_;
  runtime::StateVersion version_;
  /// As the object encodes that state. The stored bytes may differ, if other code wrote them, and
  /// are left alone until a message changes something.
  std::string encoded_;
};

}  // namespace muster::detail::durable
