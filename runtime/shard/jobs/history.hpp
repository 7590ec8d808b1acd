#pragma once

// A job's timeline. Its adding, its steps, its latest start and its outcome are read from rows that
// it has anyway, so a job that succeeds at its first attempt stores no event at all.

#include <string_view>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

void note(Turn& turn, Job& job, Event::Kind kind, std::string_view detail = {},
          std::string_view name = {});

/// Notes how a running job's attempt has ended without giving the job its outcome.
void note_attempt(Turn& turn, Job& job, Event::Kind kind, std::string_view detail = {},
                  std::string_view name = {});

/// Keeps a finished job's outcome, before it is redriven.
void note_outcome(Turn& turn, Job& job);

Timeline timeline_of(State& state, const Job& job);

}  // namespace muster::runtime
