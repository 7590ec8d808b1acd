#pragma once

// The names that jobs hold: a KEY, and one of UNIQUE, DEDUP and DEBOUNCE. life_cycle.cpp takes and
// drops them as a job becomes unfinished and ceases to be, so none can outlive its holder. Only the
// names for DEDUP and ONCE are meant to, and they have timers. A NAME is held for as long as its
// job is kept.

#include <optional>
#include <string>
#include <string_view>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

enum class ClaimKind : char {
  key = 'k',
  delayed = 'l',  ///< An actor's messages that are not due yet, in a line only so as to be found.
  unique = 'u',
  dedup = 'd',
  debounce = 'b',
  receive = 'r',
  once = 'o',
  name = 'n',
  actor_dedup = 'a'
};

/// Of `State::claims`. It names the queue, since a DEDUP name may outlive the queue's row.
std::string claim_key(ClaimKind kind, std::string_view queue, std::string_view name);

/// Of the line that a job with a key is in.
inline ClaimKind line_kind(const Job& job) {
  return *job.extras->before_mailbox ? ClaimKind::delayed : ClaimKind::key;
}

/// The job that has this NAME, or this UNIQUE or DEDUP name.
std::optional<JobId> find_duplicate(State& state, std::string_view queue,
                                    const Scheduling& scheduling);
/// The job of this DEBOUNCE name that has not started.
Job* find_replaceable(Turn& turn, std::string_view queue, const Scheduling& scheduling);

/// Call it between two statuses: it may hold the job back, which changes where the job is listed.
void take_claims(Turn& turn, const Queue& queue, Job& job);
void drop_claims(Turn& turn, const Queue& queue, Job& job);

void take_name(Turn& turn, Queue& queue, const Job& job);
void drop_name(Turn& turn, Queue& queue, const Job& job);
Reply find_named(State& state, const FindJob& find);

void take_dedup_name(Turn& turn, const Queue& queue, const Job& job);
void claim_for_a_time(Turn& turn, const std::string& key, const Claim& claim, Millis time);
/// Ends a claim of either kind when its timer fires.
void drop_dedup_name(Turn& turn, const IndexKey& timer);

/// The job that this one is held back by, in words for people.
std::string held_back_by(State& state, const Queue& queue, const Job& job);

}  // namespace muster::runtime
