#include "actors/pool/outcome.hpp"

#include <algorithm>

#include "runtime/model/limits.hpp"
#include "runtime/model/overloaded.hpp"
#include "runtime/model/text.hpp"

namespace muster::actors {

using runtime::Command;
using runtime::Error;
using runtime::JobRef;
using runtime::Millis;

namespace {

Millis within_range(Millis delay) { return std::clamp(delay, Millis{0}, runtime::max_duration); }

runtime::Fail refused_finish(const JobRef& token, const Error& why) {
  return {.job = token, .error = "its result was refused: " + why.message};
}

runtime::Fail refused_step(const JobRef& token, const std::string& error, const Error& why) {
  return {.job = token, .error = error + " (its step was refused: " + why.message + ")"};
}

Command failure_of(const JobRef& token, Failed failed) {
  if (failed.delay) failed.delay = within_range(*failed.delay);
  failed.error.resize(runtime::clip(failed.error, runtime::limits::error_bytes).size());
  if (failed.step && !failed.fatal && !failed.crashed && !failed.park) {
    FailedStep& step = *failed.step;
    Command command = runtime::Step{.job = token,
                                    .name = std::move(step.name),
                                    .action = runtime::FailStep{.error = failed.error,
                                                                .attempts = step.attempts,
                                                                .backoff_min = step.backoff_min,
                                                                .backoff_max = step.backoff_max,
                                                                .delay = failed.delay}};
    const auto broken = runtime::check(command);
    return broken ? refused_step(token, failed.error, *broken) : std::move(command);
  }
  return runtime::Fail{.job = token,
                       .error = std::move(failed.error),
                       .delay = failed.delay,
                       .fatal = failed.fatal,
                       .crashed = failed.crashed,
                       .park = failed.park};
}

}  // namespace

std::optional<Command> in_place_of(const Command& refused, const Error& why) {
  if (const auto* finish = std::get_if<runtime::Finish>(&refused)) {
    return refused_finish(finish->job, why);
  }
  const auto* step = std::get_if<runtime::Step>(&refused);
  if (step == nullptr) return std::nullopt;
  return refused_step(step->job, std::get<runtime::FailStep>(step->action).error, why);
}

std::optional<Command> to_command(const JobRef& token, Outcome outcome) {
  using Report = std::optional<Command>;
  const auto finish = [&](Finished& finished) -> Report {
    Command command = runtime::Finish{token, std::move(finished.result),
                                      std::move(finished.follow_ups), std::move(finished.records)};
    if (const auto broken = runtime::check(command)) return refused_finish(token, *broken);
    return command;
  };
  const auto fail = [&](Failed& failed) -> Report { return failure_of(token, std::move(failed)); };
  const auto release = [&](Released& released) -> Report {
    return runtime::Release{.job = token, .delay = within_range(released.delay)};
  };
  const auto suspend = [](Suspended&) -> Report { return std::nullopt; };
  return std::visit(runtime::Overloaded{finish, fail, release, suspend}, outcome);
}

}  // namespace muster::actors
