#pragma once

// What all the connections of a gateway may have at the broker together.
//
// The broker serves in order, so what is in flight is what a heartbeat has to wait behind. Each
// kind of command therefore has a gate, and a flood of one kind closes no other's. A connection
// that finds its gate closed stands in line, which costs nothing and evens out a burst.
//
// A refusal is of use only if it is quick. So the line is kept to what the gate has lately got
// through in a second, and whoever does not fit is refused on arrival. If the gate slows down, one
// that has stood in line too long is refused too, unless it is one of the few that keep the node at
// work.
//
// A connection's turn lasts a moment. What it has sent may take several reads, and would otherwise
// stand in line again for each.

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

/// For a command of that size which adds jobs or records.
Gate gate_for_addition(std::size_t bytes);

/// What has passed one gate.
struct Toll {
  std::size_t operations = 0;
  std::size_t bytes = 0;
};
using Tolls = std::array<Toll, gate_count>;

runtime::Error overloaded_error();

class Admission {
 public:
  using Time = std::chrono::steady_clock::time_point;
  enum class Verdict : std::uint8_t { admit, wait, refuse };

  /// Sets the time for the calls that follow.
  void set_time(Time now);

  /// A client that is told to wait is later called by `call_waiting`, and asks again.
  /// `burst` is about how many operations it has at hand.
  Verdict ask(ClientId client, Gate gate, std::size_t burst = 1);
  /// Whether `ask` would refuse.
  [[nodiscard]] bool refuses(ClientId client, Gate gate, std::size_t burst) const;
  [[nodiscard]] bool keeps_waiting(ClientId client) const;
  /// Counts a command as in flight, here and in the `tolls` of its call, until these are returned.
  void charge(Gate gate, Toll toll, Tolls& tolls);
  void refund(const Tolls& tolls);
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

  struct Turn {
    Time end;
    bool overdue = false;  ///< It is refused rather than told to wait,
    bool may_pass = true;  ///< and mostly even if there is room.
  };

  struct Line {
    Toll in_flight;
    std::deque<Waiter> waiting;
    std::unordered_set<ClientId> members;  ///< Of `waiting`.
    std::size_t bursts = 0;                ///< Likewise.
    double passed = 0;  ///< Operations, each of which fades within about `limits::line_time`.
    bool shut = false;
    std::unordered_map<ClientId, Turn> turns;
    std::size_t overdue = 0;  ///< How many have ever waited too long.
  };

  [[nodiscard]] Verdict verdict(ClientId client, Gate gate, std::size_t burst) const;
  [[nodiscard]] bool fits_in_line(Gate gate, std::size_t burst) const;
  [[nodiscard]] Time due(Gate gate) const;
  [[nodiscard]] bool has_room(Gate gate) const;

  std::array<Line, gate_count> lines_;
  Time now_;
  Time forget_turns_at_;
};

}  // namespace muster::gateway
