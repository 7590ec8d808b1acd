#pragma once

// What becomes of a job whose attempt did not succeed.

#include <optional>
#include <string_view>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

Reply apply(Turn& turn, Fail&& fail);

Reply apply(Turn& turn, Rewind&& rewind);
Reply apply(Turn& turn, Redrive&& redrive);

/// Ends a running job's attempt. The job is tried again after `retry_after`; it is dead if that is
/// unset or it has no attempts left.
void end_attempt(Turn& turn, Job& job, Event::Kind how, std::string_view error,
                 std::optional<Millis> retry_after);

/// Fails a running job's attempt without counting it.
void retry_for_free(Turn& turn, Job& job, std::string_view error, Millis delay,
                    Event::Kind how = Event::Kind::failed);

/// A running job's deadline has passed.
void lapse(Turn& turn, Job& job);

/// The time of a job that is scheduled or waiting has come.
void wake(Turn& turn, Job& job);

/// Whether a job that has finished so may run again.
inline bool can_be_redriven(const State& state, Status outcome) {
  return outcome == Status::dead || (outcome == Status::expired && state.header.level >= 3);
}

/// Why a job cannot be redriven now, if there is a reason.
std::optional<Error> check_redrive(State& state, const Job& job);

/// Makes a job that is dead, expired or parked ready, with fresh attempts. A task forgets its steps
/// from `from` on, or from the first that has been undone. `how` is for its history.
void redrive_job(Turn& turn, Job& job, std::optional<StepNumber> from = std::nullopt,
                 std::string_view how = {});

}  // namespace muster::runtime
