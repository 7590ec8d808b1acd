#include "api/tasks/agenda.hpp"

#include <algorithm>

#include "api/tasks/task_record.hpp"
#include "runtime/model/limits.hpp"

namespace muster::detail {

using runtime::Exchange;
using runtime::StepEntry;

namespace {

/// With one more value and a batch of writes, an exchange is still within its limit.
constexpr std::size_t results_bytes = runtime::limits::exchange_bytes / 2;

template <class Condition>
Call* oldest_call(const std::vector<Call*>& calls, Condition condition) {
  const auto found =
      std::find_if(calls.begin(), calls.end(), [&](const Call* call) { return condition(*call); });
  return found != calls.end() ? *found : nullptr;
}

bool is_waiting(const Call& call) {
  return call.kind == Call::Kind::wait && call.stage < Call::Stage::answered;
}

}  // namespace

Call* Agenda::oldest_blocked() const {
  return oldest_call(calls_, [](const Call& call) { return call.stage != Call::Stage::done; });
}

Call* Agenda::oldest_unsent(Call::Kind kind) const {
  return oldest_call(calls_, [&](const Call& call) {
    return call.kind == kind && call.stage == Call::Stage::unsent;
  });
}

Call* Agenda::next_answer() const {
  Call* next = nullptr;
  for (Call* call : calls_) {
    if (call->stage != Call::Stage::answered) continue;
    if (next == nullptr || call->entry.order < next->entry.order) next = call;
  }
  return next;
}

bool Agenda::has_results() const {
  return oldest_call(calls_, [](const Call& call) {
           return call.is_result() && call.stage == Call::Stage::unsent;
         }) != nullptr;
}

bool Agenda::has_waits() const { return oldest_call(calls_, is_waiting) != nullptr; }

bool Agenda::has_only_waits() const {
  return std::all_of(calls_.begin(), calls_.end(), [](const Call* call) {
    return is_waiting(*call) || call->kind == Call::Kind::flush;
  });
}

bool Agenda::sleeps_longer_than(runtime::Millis time) const {
  return std::all_of(calls_.begin(), calls_.end(), [&](const Call* call) {
    return !is_waiting(*call) || (call->wait.kind == runtime::WaitFor::Kind::sleep && !call->due &&
                                  call->wait.within > time);
  });
}

bool Agenda::needs_lease() const {
  return oldest_call(calls_, [](const Call& call) {
           return call.stage == Call::Stage::unsent && call.kind != Call::Kind::flush;
         }) != nullptr;
}

void Agenda::add_results_to(Exchange& exchange) {
  if (version_) exchange.values.push_back({std::string{version_step}, std::to_string(*version_)});
  std::size_t bytes = 0;
  std::size_t count = exchange.values.size();
  for (Call* call : calls_) {
    if (!call->is_result() || call->stage != Call::Stage::unsent) continue;
    if (bytes >= results_bytes || count++ == runtime::limits::exchange_items) return;
    call->stage = Call::Stage::in_flight;
    bytes += call->value.size();
    if (call->kind == Call::Kind::failure) {
      exchange.failures.push_back({call->name, call->failure});
    } else {
      auto& values = call->kind == Call::Kind::value ? exchange.values : exchange.checkpoints;
      values.push_back({call->name, std::move(call->value), call->took});
    }
  }
}

void Agenda::add_waits_to(Exchange& exchange) {
  const Call* earliest = nullptr;
  for (const Call* call : calls_) {
    if (!is_waiting(*call) || !call->due) continue;
    if (earliest == nullptr || call->due < earliest->due) earliest = call;
  }
  for (Call* call : calls_) {
    if (!is_waiting(*call)) continue;
    const bool listed = !call->due || call == earliest;
    call->stage = listed ? Call::Stage::in_flight : Call::Stage::open;
    if (listed) exchange.waits.push_back(call->wait);
  }
}

bool Agenda::landed(Exchange& exchange, std::vector<StepEntry> entries) {
  if (!exchange.values.empty()) version_.reset();
  take_values_from(exchange);
  bool answered_wait = false;
  for (StepEntry& entry : entries) {
    Call* call = in_flight(entry.name);
    if (call == nullptr || !call->is_result()) {
      answered_wait |= answer_wait(std::move(entry));
      continue;
    }
    if (!entry.value) {
      entry.value =
          std::move(call->kind == Call::Kind::failure ? call->failure.error : call->value);
    }
    call->entry = std::move(entry);
    call->stage = Call::Stage::answered;
  }
  for (Call* call : calls_) {
    if (call->stage == Call::Stage::in_flight) call->stage = Call::Stage::open;
  }
  return answered_wait;
}

void Agenda::recall(Exchange& exchange) {
  take_values_from(exchange);
  for (Call* call : calls_) {
    if (call->stage == Call::Stage::in_flight) call->stage = Call::Stage::unsent;
  }
}

bool Agenda::refuse(const runtime::Error& refusal) {
  bool any = false;
  for (Call* call : calls_) {
    if (call->stage != Call::Stage::in_flight) continue;
    call->refusal = refusal;
    call->stage = Call::Stage::answered;
    any = true;
  }
  return any;
}

bool Agenda::answer_wait(StepEntry entry) {
  Call* call = oldest_call(
      calls_, [&](const Call& each) { return is_waiting(each) && each.name == entry.name; });
  if (call == nullptr) return false;
  const bool is_retry = call->wait.kind == runtime::WaitFor::Kind::retry;
  if (entry.state == (is_retry ? StepEntry::State::retrying : StepEntry::State::open)) {
    if (entry.kind == StepEntry::Kind::sleep || is_retry) call->due = entry.due;
    return false;
  }
  call->entry = std::move(entry);
  call->stage = Call::Stage::answered;
  return true;
}

Call* Agenda::in_flight(const std::string& name) const {
  return oldest_call(calls_, [&](const Call& call) {
    return call.stage == Call::Stage::in_flight && call.name == name;
  });
}

void Agenda::take_values_from(Exchange& exchange) {
  for (auto* values : {&exchange.values, &exchange.checkpoints}) {
    for (Exchange::Value& sent : *values) {
      if (Call* call = in_flight(sent.name)) call->value = std::move(sent.value);
    }
  }
}

}  // namespace muster::detail
