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

Command failure_of(const JobRef& token, Failed failed) {
  if (failed.delay) failed.delay = within_range(*failed.delay);
  failed.error.resize(runtime::clip(failed.error, runtime::limits::error_bytes).size());
  failed.steps.resize(std::min(failed.steps.size(), runtime::limits::waits));
  runtime::Fail fail{.job = token,
                     .error = std::move(failed.error),
                     .delay = failed.delay,
                     .fatal = failed.fatal,
                     .crashed = failed.crashed,
                     .park = failed.park};
  if (!failed.steps.empty()) fail.steps = std::move(failed.steps);
  return fail;
}

}  // namespace

std::optional<Command> in_place_of(const Command& refused, const Error& why) {
  const auto* finish = std::get_if<runtime::Finish>(&refused);
  if (finish == nullptr) return std::nullopt;
  return refused_finish(finish->job, why);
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
    return runtime::Release{
        .job = token, .delay = within_range(released.delay), .undelivered = released.undelivered};
  };
  const auto suspend = [](Suspended&) -> Report { return std::nullopt; };
  return std::visit(runtime::Overloaded{finish, fail, release, suspend}, outcome);
}

}  // namespace muster::actors
