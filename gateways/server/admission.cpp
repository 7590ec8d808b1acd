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

/// Until its first has waited this long, a backlog says nothing of how fast its gate is.
constexpr std::chrono::milliseconds young_backlog{100};

std::size_t index_of(Gate gate) { return static_cast<std::size_t>(gate); }

}  // namespace

Gate gate_for_addition(std::size_t bytes) {
  return bytes <= limits::small_addition_bytes ? Gate::additions : Gate::large_additions;
}

runtime::Error overloaded_error() {
  return {runtime::ErrorCode::unavailable, "this node is overloaded; nothing was changed"};
}

void Admission::set_time(Time now) {
  const double kept = std::exp(std::chrono::duration<double>{now_ - now} / limits::backlog_time);
  for (Backlog& backlog : backlogs_) backlog.passed *= kept;
  now_ = now;
  if (now < forget_visits_at_) return;
  forget_visits_at_ = now + limits::visit_time;
  for (Backlog& backlog : backlogs_)
    std::erase_if(backlog.visits, [now](const auto& slot) { return slot.second.end <= now; });
}

Admission::Verdict Admission::ask(ClientId client, Gate gate, std::size_t burst) {
  const Verdict result = verdict(client, gate, burst);
  Backlog& backlog = backlogs_.at(index_of(gate));
  if (result == Verdict::wait && backlog.members.insert(client).second) {
    backlog.visits.erase(client);
    backlog.waiting.push_back({client, now_, burst});
    backlog.bursts += burst;
  }
  return result;
}

bool Admission::refuses(ClientId client, Gate gate, std::size_t burst) const {
  return verdict(client, gate, burst) == Verdict::refuse;
}

bool Admission::keeps_waiting(ClientId client) const {
  return std::ranges::any_of(
      backlogs_, [client](const Backlog& backlog) { return backlog.members.contains(client); });
}

void Admission::charge(Gate gate, Load load, Loads& loads) {
  backlogs_.at(index_of(gate)).passed += static_cast<double>(load.operations);
  for (Load* sum : {&backlogs_.at(index_of(gate)).in_flight, &loads.at(index_of(gate))}) {
    sum->operations += load.operations;
    sum->bytes += load.bytes;
  }
}

void Admission::set_shut(Gate gate, bool shut) { backlogs_.at(index_of(gate)).shut = shut; }

std::size_t Admission::in_flight() const {
  std::size_t operations = 0;
  for (const Backlog& backlog : backlogs_) operations += backlog.in_flight.operations;
  return operations;
}

void Admission::refund(const Loads& loads) {
  for (std::size_t i = 0; i < gate_count; ++i) {
    backlogs_.at(i).in_flight.operations -= loads.at(i).operations;
    backlogs_.at(i).in_flight.bytes -= loads.at(i).bytes;
  }
}

std::optional<Admission::Time> Admission::call_waiting(const std::function<void(ClientId)>& call) {
  for (std::size_t i = 0; i < gate_count; ++i) {
    Backlog& backlog = backlogs_.at(i);
    const Time end = Time::clock::now() + calling_time;
    while (due(static_cast<Gate>(i)) <= now_) {
      const auto [client, since, burst] = backlog.waiting.front();
      backlog.waiting.pop_front();
      backlog.members.erase(client);
      backlog.bursts -= burst;
      const bool overdue = since + limits::admission_time <= now_;
      backlog.visits[client] = {now_ + limits::visit_time, overdue,
                                !overdue || i == index_of(Gate::heartbeats) ||
                                    ++backlog.overdue % overdue_per_admission == 0};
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
  const Backlog& backlog = backlogs_.at(index_of(gate));
  if (has_room(gate) && backlog.waiting.empty()) return Verdict::admit;
  const auto visit = backlog.visits.find(client);
  if (visit == backlog.visits.end() || visit->second.end <= now_) {
    return fits_in_backlog(gate, burst) || backlog.members.contains(client) ? Verdict::wait
                                                                            : Verdict::refuse;
  }
  if (has_room(gate) && visit->second.may_pass) return Verdict::admit;
  return visit->second.overdue ? Verdict::refuse : Verdict::wait;
}

bool Admission::fits_in_backlog(Gate gate, std::size_t burst) const {
  const Backlog& backlog = backlogs_.at(index_of(gate));
  if (gate == Gate::heartbeats || backlog.waiting.size() < limits::short_backlog_clients / shares_)
    return true;
  const std::size_t length = backlog.bursts + burst;
  return static_cast<double>(length) <= backlog.passed ||
         (length <= most_in_flight(gate) && now_ < backlog.waiting.front().since + young_backlog);
}

/// When the first in its backlog is to be called.
Admission::Time Admission::due(Gate gate) const {
  const Backlog& backlog = backlogs_.at(index_of(gate));
  if (backlog.waiting.empty()) return Time::max();
  return has_room(gate) ? now_ : backlog.waiting.front().since + limits::admission_time;
}

bool Admission::has_room(Gate gate) const {
  const Backlog& backlog = backlogs_.at(index_of(gate));
  return !backlog.shut && backlog.in_flight.operations < most_in_flight(gate) &&
         backlog.in_flight.bytes < limits::all_bytes_in_flight / shares_;
}

std::size_t Admission::most_in_flight(Gate gate) const {
  const bool reads = gate == Gate::large_reads;
  return (reads ? limits::all_large_reads_in_flight : limits::all_operations_in_flight) / shares_;
}

}  // namespace muster::gateway
