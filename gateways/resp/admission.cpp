#include "gateways/resp/admission.hpp"

#include <algorithm>

#include "gateways/resp/limits.hpp"

namespace muster::resp {
namespace {

/// The loop hears of only 128 sockets between two turns. With thousands ready, a heartbeat is many
/// turns away, so each must be short.
constexpr std::chrono::microseconds calling_time{500};
/// Of those that have waited too long, one in so many is let in if there is room. With more, the
/// rest would wait long for their refusal. With none, a flood could leave time only for refusals.
constexpr std::size_t overdue_per_admission = 8;

std::size_t index_of(Gate gate) { return static_cast<std::size_t>(gate); }

}  // namespace

runtime::Error overloaded_error() {
  return {runtime::ErrorCode::unavailable, "this node is overloaded; nothing was changed"};
}

void Admission::set_time(Time now) {
  now_ = now;
  if (now < forget_turns_at_) return;
  forget_turns_at_ = now + limits::turn_time;
  for (Line& line : lines_)
    std::erase_if(line.turns, [now](const auto& slot) { return slot.second.end <= now; });
}

Admission::Verdict Admission::ask(ClientId client, Gate gate) {
  const Verdict result = verdict(client, gate);
  Line& line = lines_.at(index_of(gate));
  if (result == Verdict::wait && line.members.insert(client).second) {
    line.turns.erase(client);
    line.waiting.push_back({client, now_ + limits::admission_time});
  }
  return result;
}

bool Admission::refuses(ClientId client, Gate gate) const {
  return verdict(client, gate) == Verdict::refuse;
}

bool Admission::keeps_waiting(ClientId client) const {
  return std::ranges::any_of(lines_,
                             [client](const Line& line) { return line.members.contains(client); });
}

void Admission::charge(Gate gate, Toll toll, Tolls& tolls) {
  for (Toll* sum : {&lines_.at(index_of(gate)).in_flight, &tolls.at(index_of(gate))}) {
    sum->operations += toll.operations;
    sum->bytes += toll.bytes;
  }
}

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
      const auto [client, deadline] = line.waiting.front();
      line.waiting.pop_front();
      line.members.erase(client);
      const bool overdue = deadline <= now_;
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

Admission::Verdict Admission::verdict(ClientId client, Gate gate) const {
  const Line& line = lines_.at(index_of(gate));
  if (has_room(gate) && line.waiting.empty()) return Verdict::admit;
  const auto turn = line.turns.find(client);
  if (turn == line.turns.end() || turn->second.end <= now_) return Verdict::wait;
  if (has_room(gate) && turn->second.may_pass) return Verdict::admit;
  return turn->second.overdue ? Verdict::refuse : Verdict::wait;
}

/// When the first in its line is to be called.
Admission::Time Admission::due(Gate gate) const {
  const Line& line = lines_.at(index_of(gate));
  if (line.waiting.empty()) return Time::max();
  return has_room(gate) ? now_ : line.waiting.front().deadline;
}

bool Admission::has_room(Gate gate) const {
  const Toll& in_flight = lines_.at(index_of(gate)).in_flight;
  const std::size_t most = gate == Gate::large_reads ? limits::all_large_reads_in_flight
                                                     : limits::all_operations_in_flight;
  return in_flight.operations < most && in_flight.bytes < limits::all_bytes_in_flight;
}

}  // namespace muster::resp
