#include "actors/pool/outcome.hpp"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "runtime/model/limits.hpp"
#include "runtime/model/overloaded.hpp"
#include "runtime/model/text.hpp"

namespace muster::actors {

using runtime::Command;
using runtime::Error;
using runtime::ErrorCode;
using runtime::JobRef;
using runtime::Millis;
using runtime::printable;
using runtime::Reply;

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
    Command command =
        runtime::Finish{token, std::move(finished.result), std::move(finished.follow_ups),
                        std::move(finished.records), std::move(finished.change)};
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

std::string name_of_host() {
  std::array<char, 65> host{};
  ::gethostname(host.data(), host.size() - 1);
  return host.data();
}

std::string name_of_worker(const std::string& pool) {
  const std::string name = name_of_host() + ':' + std::to_string(::getpid()) + '/' + pool;
  return std::string{runtime::clip(name, runtime::limits::worker_bytes)};
}

bool is_transient(const Error& error) {
  return error.code == ErrorCode::unavailable || error.code == ErrorCode::unknown;
}

bool is_lease_gone(const Error& error) {
  return error.code == ErrorCode::stale || error.code == ErrorCode::no_job ||
         error.code == ErrorCode::cancelled;
}

Outcome outcome_of(StopReason reason, const PoolOptions& options) {
  switch (reason) {
    case StopReason::max_run: return Failed{.error = "the attempt reached its max-run"};
    case StopReason::stalled:
      return Failed{.error = "stalled: no progress for " +
                             runtime::format_duration(options.stall_timeout.value_or(Millis{0}))};
    case StopReason::shutdown:
    case StopReason::out_of_touch:
    case StopReason::stale:
    case StopReason::cancelled:
    case StopReason::restarted: break;
  }
  return Released{};
}

void log_accepted(const std::string& job, const Command& command, const Reply& reply) {
  if (const auto* fail = std::get_if<runtime::Fail>(&command)) {
    const char* how = "failed";
    if (fail->crashed) how = "crashed";
    if (fail->park) how = "is parked";
    const auto* status = std::get_if<runtime::Status>(&reply);
    const bool dead = status != nullptr && *status == runtime::Status::dead;
    spdlog::warn("{} {}{}: {}", job, how, dead ? " and is dead" : "", printable(fail->error, 500));
  } else if (const auto* release = std::get_if<runtime::Release>(&command)) {
    spdlog::log(release->undelivered ? spdlog::level::debug : spdlog::level::info,
                "{} was handed back", job);
  } else {
    spdlog::debug("{} succeeded", job);
  }
}

void release_undelivered(Broker& broker, const runtime::Reply& reply) {
  const auto* leased = std::get_if<runtime::Leased>(&reply);
  if (leased == nullptr) return;
  for (const runtime::Grant& grant : leased->grants) {
    const runtime::Command release = runtime::Release{.job = grant.token(), .undelivered = true};
    broker.submit(Call{{release}, [](const std::vector<runtime::Reply>&) {}});
  }
}

}  // namespace muster::actors
