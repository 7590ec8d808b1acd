#pragma once

// Admission limits what all the connections of a gateway have in flight at the broker.
//
// The broker serves in order, so a heartbeat has to wait behind all that is in flight. Each kind of
// request therefore has a limit of its own, its *gate*, and a flood of one kind holds up no other.
// A connection that finds its gate closed joins the gate's backlog, which evens out a burst.
//
// A refusal is of use only if it is quick. So a backlog may be only as long as what the gate has
// lately let through in a second, and a request that does not fit is refused on arrival. If the
// gate slows down, those that have waited too long are refused too, except for a few that keep the
// node at work.
//
// A connection that is called from the backlog may go on for a moment. What it has sent may take
// several reads, and would otherwise have to wait again for each.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "gateways/server/host.hpp"
#include "runtime/model/error.hpp"

namespace muster::gateway {

enum class Gate : std::uint8_t { additions, large_additions, large_reads, heartbeats, others };
inline constexpr std::size_t gate_count = 5;

/// For a command of that size which adds jobs, records or an actor's state.
Gate gate_for_addition(std::size_t bytes);

/// What is in flight past one gate.
struct Load {
  std::size_t operations = 0;
  std::size_t bytes = 0;
};
using Loads = std::array<Load, gate_count>;

runtime::Error overloaded_error();

class Admission {
 public:
  using Time = std::chrono::steady_clock::time_point;
  enum class Verdict : std::uint8_t { admit, wait, refuse };

  /// Sets the time for the calls that follow.
  void set_time(Time now);
  /// A gateway's loops have equal shares of each gate. `loops` counts this one's too.
  void share_with(std::size_t loops) { shares_ = std::max<std::size_t>(loops, 1); }

  /// A client that is told to wait is later called by `call_waiting`, and asks again.
  /// `burst` is about how many operations it has at hand.
  Verdict ask(ClientId client, Gate gate, std::size_t burst = 1);
  /// Whether `ask` would refuse.
  [[nodiscard]] bool refuses(ClientId client, Gate gate, std::size_t burst) const;
  [[nodiscard]] bool keeps_waiting(ClientId client) const;
  /// Counts a command as in flight, here and in the `loads` of its call, until these are returned.
  void charge(Gate gate, Load load, Loads& loads);
  void refund(const Loads& loads);
  /// Keeps a gate shut, whatever is in flight.
  void set_shut(Gate gate, bool shut);
  /// The operations of all gates.
  [[nodiscard]] std::size_t in_flight() const;

  /// Calls those for whom there is room, or who have waited too long; but only a few, so that the
  /// loop soon gets to those who need not wait. Returns when to do it again, short of a refund.
  std::optional<Time> call_waiting(const std::function<void(ClientId)>& call);

 private:
  struct Waiter {
    ClientId client{};
    Time since;
    std::size_t burst = 0;
  };

  /// The moment for which a connection that has been called need not wait again.
  struct Visit {
    Time end;
    bool overdue = false;  ///< It is refused rather than told to wait,
    bool may_pass = true;  ///< and mostly even if there is room.
  };

  struct Backlog {
    Load in_flight;
    std::deque<Waiter> waiting;
    std::unordered_set<ClientId> members;  ///< Of `waiting`.
    std::size_t bursts = 0;                ///< Likewise.
    double passed = 0;  ///< Operations, each of which fades within about `limits::backlog_time`.
    bool shut = false;
    std::unordered_map<ClientId, Visit> visits;
    std::size_t overdue = 0;  ///< How many have ever waited too long.
  };

  [[nodiscard]] Verdict verdict(ClientId client, Gate gate, std::size_t burst) const;
  [[nodiscard]] bool fits_in_backlog(Gate gate, std::size_t burst) const;
  [[nodiscard]] Time due(Gate gate) const;
  [[nodiscard]] bool has_room(Gate gate) const;
  [[nodiscard]] std::size_t most_in_flight(Gate gate) const;

  std::array<Backlog, gate_count> backlogs_;
  std::size_t shares_ = 1;
  Time now_;
  Time forget_visits_at_;
};

}  // namespace muster::gateway
