#include "gateways/resp/admission.hpp"

#include <algorithm>

#include "gateways/resp/limits.hpp"

namespace muster::resp {
namespace {

/// The loop hears of only 128 sockets between two turns. With thousands ready, a heartbeat is many
/// turns away, so each must be short.
constexpr std::chrono::microseconds calling_time{500};

std::size_t index_of(Gate gate) { return static_cast<std::size_t>(gate); }

}  // namespace

runtime::Error overloaded_error() {
  return {runtime::ErrorCode::unavailable, "this node is overloaded; nothing was changed"};
}

Admission::Verdict Admission::ask(ClientId client, Gate gate) {
  Line& line = lines_.at(index_of(gate));
  const bool called = line.called && line.called->client == client;
  if (has_room(gate) && (called || line.waiting.empty())) return Verdict::admit;
  if (called && line.called->deadline <= now_) return Verdict::refuse;
  if (line.members.insert(client).second)
    line.waiting.push_back({client, now_ + limits::admission_time});
  return Verdict::wait;
}

void Admission::charge(Gate gate, Toll toll, Tolls& tolls) {
  for (Toll* sum : {&lines_.at(index_of(gate)).in_flight, &tolls.at(index_of(gate))}) {
    sum->operations += toll.operations;
    sum->bytes += toll.bytes;
  }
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
      const ClientId client = line.called.emplace(line.waiting.front()).client;
      line.waiting.pop_front();
      line.members.erase(client);
      call(client);
      line.called.reset();
      if (Time::clock::now() >= end) break;
    }
  }
  // Only now, since a client that was called at one gate may have gone on to stand at another.
  Time again = Time::max();
  for (std::size_t i = 0; i < gate_count; ++i) again = std::min(again, due(static_cast<Gate>(i)));
  return again == Time::max() ? std::nullopt : std::optional{again};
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
