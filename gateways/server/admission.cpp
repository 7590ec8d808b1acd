#include "gateways/server/admission.hpp"

#include <algorithm>
#include <cmath>

#include "gateways/server/limits.hpp"

namespace muster::gateway {
namespace {

/// The loop hears of only 128 sockets between two turns. With thousands ready, a heartbeat is many
/// turns away, so each must be short.
constexpr std::chrono::microseconds calling_time{500};
/// Of those that have waited too long, one in so many is let in if there is room. With more, the
/// rest would wait long for their refusal. With none, a flood could leave time only for refusals.
constexpr std::size_t overdue_per_admission = 8;

/// Until its first has waited this long, a line says nothing of how fast its gate is.
constexpr std::chrono::milliseconds young_line{100};

std::size_t index_of(Gate gate) { return static_cast<std::size_t>(gate); }

std::size_t most_in_flight(Gate gate) {
  return gate == Gate::large_reads ? limits::all_large_reads_in_flight
                                   : limits::all_operations_in_flight;
}

}  // namespace

Gate gate_for_addition(std::size_t bytes) {
  return bytes <= limits::small_addition_bytes ? Gate::additions : Gate::large_additions;
}

runtime::Error overloaded_error() {
  return {runtime::ErrorCode::unavailable, "this node is overloaded; nothing was changed"};
}

void Admission::set_time(Time now) {
  const double kept = std::exp(std::chrono::duration<double>{now_ - now} / limits::line_time);
  for (Line& line : lines_) line.passed *= kept;
  now_ = now;
  if (now < forget_turns_at_) return;
  forget_turns_at_ = now + limits::turn_time;
  for (Line& line : lines_)
    std::erase_if(line.turns, [now](const auto& slot) { return slot.second.end <= now; });
}

Admission::Verdict Admission::ask(ClientId client, Gate gate, std::size_t burst) {
  const Verdict result = verdict(client, gate, burst);
  Line& line = lines_.at(index_of(gate));
  if (result == Verdict::wait && line.members.insert(client).second) {
    line.turns.erase(client);
    line.waiting.push_back({client, now_, burst});
    line.bursts += burst;
  }
  return result;
}

bool Admission::refuses(ClientId client, Gate gate, std::size_t burst) const {
  return verdict(client, gate, burst) == Verdict::refuse;
}

bool Admission::keeps_waiting(ClientId client) const {
  return std::ranges::any_of(lines_,
                             [client](const Line& line) { return line.members.contains(client); });
}

void Admission::charge(Gate gate, Toll toll, Tolls& tolls) {
  lines_.at(index_of(gate)).passed += static_cast<double>(toll.operations);
  for (Toll* sum : {&lines_.at(index_of(gate)).in_flight, &tolls.at(index_of(gate))}) {
    sum->operations += toll.operations;
    sum->bytes += toll.bytes;
  }
}

void Admission::set_shut(Gate gate, bool shut) { lines_.at(index_of(gate)).shut = shut; }

std::size_t Admission::in_flight() const {
  std::size_t operations = 0;
  for (const Line& line : lines_) operations += line.in_flight.operations;
  return operations;
}

void Admission::refund(const Tolls& tolls) {
  for (std::size_t i = 0; i < gate_count; ++i) {
    lines_.at(i).in_flight.operations -= tolls.at(i).operations;
    lines_.at(i).in_flight.bytes -= tolls.at(i).bytes;
  }
}

std::optional<Admission::Time> Admission::call_waiting(const std::function<void(ClientId)>& call) {
  for (std::size_t i = 0; i < gate_count; ++i) {
    Line& line = lines_.at(i);
    const Time end = Time::clock::now() + calling_time;
    while (due(static_cast<Gate>(i)) <= now_) {
      const auto [client, since, burst] = line.waiting.front();
      line.waiting.pop_front();
      line.members.erase(client);
      line.bursts -= burst;
      const bool overdue = since + limits::admission_time <= now_;
      line.turns[client] = {now_ + limits::turn_time, overdue,
                            !overdue || i == index_of(Gate::heartbeats) ||
                                ++line.overdue % overdue_per_admission == 0};
      call(client);
      if (Time::clock::now() >= end) break;
    }
  }
  // Only now, since a client that was called at one gate may have gone on to stand at another.
  Time again = Time::max();
  for (std::size_t i = 0; i < gate_count; ++i) again = std::min(again, due(static_cast<Gate>(i)));
  return again == Time::max() ? std::nullopt : std::optional{again};
}

Admission::Verdict Admission::verdict(ClientId client, Gate gate, std::size_t burst) const {
  const Line& line = lines_.at(index_of(gate));
  if (has_room(gate) && line.waiting.empty()) return Verdict::admit;
  const auto turn = line.turns.find(client);
  if (turn == line.turns.end() || turn->second.end <= now_) {
    return fits_in_line(gate, burst) || line.members.contains(client) ? Verdict::wait
                                                                      : Verdict::refuse;
  }
  if (has_room(gate) && turn->second.may_pass) return Verdict::admit;
  return turn->second.overdue ? Verdict::refuse : Verdict::wait;
}

bool Admission::fits_in_line(Gate gate, std::size_t burst) const {
  const Line& line = lines_.at(index_of(gate));
  if (gate == Gate::heartbeats || line.waiting.size() < limits::short_line_clients) return true;
  const std::size_t length = line.bursts + burst;
  return static_cast<double>(length) <= line.passed ||
         (length <= most_in_flight(gate) && now_ < line.waiting.front().since + young_line);
}

/// When the first in its line is to be called.
Admission::Time Admission::due(Gate gate) const {
  const Line& line = lines_.at(index_of(gate));
  if (line.waiting.empty()) return Time::max();
  return has_room(gate) ? now_ : line.waiting.front().since + limits::admission_time;
}

bool Admission::has_room(Gate gate) const {
  const Line& line = lines_.at(index_of(gate));
  return !line.shut && line.in_flight.operations < most_in_flight(gate) &&
         line.in_flight.bytes < limits::all_bytes_in_flight;
}

}  // namespace muster::gateway
