#pragma once

// A durable actor is a key of a queue, with a state and timers. Its mailbox is that key's line of
// jobs, so a message is a job like any other.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/model/cluster/level.hpp"
#include "runtime/model/job.hpp"

namespace muster::runtime {

/// What one message does to its actor.
struct ActorChange {
  /// It replaces the timer of its name. When it is due, its body joins the mailbox.
  struct Timer {
    std::string name;
    Millis delay{0};
    std::string body;
  };

  std::optional<std::string> state;
  bool forget = false;  ///< Drops the state, and leaves the timers.
  /// They go first. To cancel or replace a timer also withdraws its message, if that is waiting.
  std::vector<std::string> cancelled_timers;
  std::vector<Timer> timers;
};

/// Names a stored state by the finish that wrote it, so its worker knows it without being told.
struct StateVersion {
  JobNumber job = 0;  ///< Zero if there is no state.
  Fence fence{};

  bool operator==(const StateVersion&) const = default;
};

/// In a lease: its grants are to bring the states of their keys.
struct WithState {
  /// How many jobs of one key it may get as a *run*, which counts as one towards the lease's count.
  /// Only the first is running. Each finish starts the next under the same fence: see `Finish`.
  std::uint32_t run = 1;
};

/// In the grant of a job that has a key, for a lease `with_state`.
struct GrantedState {
  /// Goes on the run of the grant before it of the same queue. It then has none of the rest.
  bool follows = false;
  std::optional<std::string> value;
  StateVersion version;
  /// The value is over `limits::record_value_bytes`, and this host wrote it, so it is left out.
  /// A host that no longer has that version asks `GetState`.
  bool withheld = false;
};

/// Says that a worker keeps this queue's actors in memory. It is only a hint, by which each actor's
/// messages are reserved for one host, and it lasts `host_life`. -> ActorHosts
struct HostActors {
  static constexpr FeatureLevel needs_level = 3;

  std::string queue;
  std::uint64_t keeper = 0;  ///< As in its leases.
  std::string worker;        ///< Likewise.
  Millis max_idle{0};        ///< How long it keeps an actor that has no message.
  bool leaving = false;
  NodeId router = 0;  ///< Filled in by the router.
};

inline constexpr Millis host_life{15'000};
/// A host that has leased nothing in all this time is passed over until it is heard of again.
inline constexpr Millis host_reservation{250};

struct ActorHosts {
  static constexpr FeatureLevel needs_level = 3;

  std::vector<std::uint64_t> keepers;  ///< Those that are not passed over.
};

/// An actor belongs to the host with the greatest weight for its key. So a host that comes or goes
/// moves only its own share. Replicas depend on this function: it can never change.
std::uint64_t host_weight(std::uint64_t keeper, std::uint64_t key_hash);

/// Changes an actor from outside its mailbox. A message that is running is handed back, so that it
/// cannot write over this. -> Count, 1 if the actor had a state or a timer
struct ChangeActor {
  static constexpr FeatureLevel needs_level = 3;

  std::string queue;
  std::string key;
  ActorChange change;
  bool cancel_timers = false;  ///< All that it has.
  bool only_if_new = false;    ///< Changes nothing if the actor has a state or a timer.
  ShardId width = 1;           ///< Filled in by the router, as in the queries below.
};

/// A query for the committed state. -> StepValue, or Nothing
struct GetState {
  static constexpr FeatureLevel needs_level = 3;

  std::string queue;
  std::string key;
  ShardId width = 1;
};

/// A query. -> ActorInfo; Nothing if it has no state, timer or message
struct ShowActor {
  static constexpr FeatureLevel needs_level = 3;

  std::string queue;
  std::string key;
  ShardId width = 1;
};

/// A query for the actors that have a state or a timer, in the order of their keys. -> ActorPage
struct ScanActors {
  static constexpr FeatureLevel needs_level = 3;

  std::string queue;
  std::string prefix;
  std::string after;  ///< The `next` of the page before.
  std::uint32_t count = 100;
  bool with_payloads = false;  ///< Fill in states and timers.
};

struct ActorInfo {
  static constexpr FeatureLevel needs_level = 3;

  struct Timer {
    std::string name;
    Millis due_in{0};  ///< Zero once it has joined the mailbox.
    std::string body;
    bool fired = false;  ///< Its message is in the mailbox, and has the body.
  };

  std::string queue;
  std::string key;
  std::optional<std::string> state;  ///< Without payloads it is empty, if there is one.
  std::uint64_t state_bytes = 0;
  std::uint32_t timer_count = 0;
  std::vector<Timer> timers;        ///< The earliest first.
  std::uint64_t mailbox = 0;        ///< Its unfinished messages.
  std::optional<JobId> current;     ///< The first of those.
  std::optional<WallTime> handled;  ///< When a message last succeeded.
  std::string worker;               ///< That runs its message, or else ran the last.
  bool active = false;              ///< That worker is running it, or should have it in memory.
};

struct ActorPage {
  static constexpr FeatureLevel needs_level = 3;

  std::vector<ActorInfo> actors;
  std::string next;  ///< Empty at the end.
};

// What shards tell each other about actors.

/// Goes round by some shards, behind the letters on that way. See shard/actors/spreading.hpp.
struct Sounding {
  static constexpr FeatureLevel needs_level = 3;

  std::string queue;
  std::vector<ShardId> route;  ///< What is left of it, the last shard first.
};

/// Follows who waits for whom, from an ask that has found its actor busy. See
/// shard/actors/asks.hpp.
struct AskProbe {
  static constexpr FeatureLevel needs_level = 3;

  JobId origin;
  JobId ask;  ///< Where it goes next.
  std::uint32_t hops = 0;
  std::string path;  ///< For people: the first actors that it has passed.
};

}  // namespace muster::runtime
