#include "tests/runtime/simulation/clients/holder.hpp"

namespace muster::simulation {

void Holder::speak(const Operation& operation, bool repeatable, const Caller::Then& then) const {
  const auto holds = [&job = life(), fence = grant.fence] {
    return job.running() && job.row.lease.fence == fence;
  };
  const auto* command = std::get_if<Command>(&operation);
  const bool repeats_finish = std::get_if<Finish>(command) != nullptr &&
                              life().row.status == Status::succeeded &&
                              life().row.lease.fence == grant.fence;
  Caller::Excuses excuses{ErrorCode::stale, ErrorCode::cancelled, ErrorCode::no_job};
  if (const auto* step = std::get_if<Step>(command)) {
    const bool adds = std::holds_alternative<Spawn>(step->action) ||
                      std::holds_alternative<MapItems>(step->action);
    excuses.push_back(adds ? ErrorCode::no_space : ErrorCode::suspended);
  }
  if (const auto* exchange = std::get_if<Exchange>(command);
      exchange != nullptr && !exchange->writes.empty())
    excuses.push_back(ErrorCode::no_space);
  office.caller.ask(node, operation, std::move(excuses),
                    [*this, operation, repeatable, then, holds,
                     held = holds() || repeats_finish](const Reply& reply) {
                      if (timed_out(reply) || is(reply, ErrorCode::no_space)) {
                        if (timed_out(reply) && repeatable && office.world.one_in(2))
                          speak(operation, true, then);
                        return;
                      }
                      if (failed(reply) && !is(reply, ErrorCode::suspended)) {
                        if (is(reply, ErrorCode::cancelled))
                          office.world.saw(Sight::holder_cancelled);
                        return require_of(life(), !holds(), "refused its holder");
                      }
                      // At level 2 the router says that there is no record, whoever asks.
                      const bool is_unchecked = std::holds_alternative<Query>(operation) &&
                                                std::holds_alternative<Nothing>(reply);
                      require_of(life(), held || is_unchecked, "obeyed a former holder");
                      if (then) then(reply);
                    });
}

}  // namespace muster::simulation
