#include "runtime/replication/router/early_tasks.hpp"

#include <algorithm>
#include <memory>

#include "runtime/replication/router/gather.hpp"

namespace muster::runtime {
namespace {

/// A command for one step, and the entry that its answer fills in.
struct EarlyStep {
  Command command;
  std::optional<StepEntry> entry;
};

EarlyStep early_wait(const JobRef& job, const WaitFor& wait) {
  Step step{job, wait.name, Join{.any = wait.any, .count = 1}};
  StepEntry entry{wait.name, StepEntry::Kind::join, StepEntry::State::done};
  if (wait.kind == WaitFor::Kind::sleep) {
    step.action = Sleep{wait.within.value_or(Millis{0})};
    entry.kind = StepEntry::Kind::sleep;
  } else if (wait.kind == WaitFor::Kind::await) {
    step.action = AwaitSignal{wait.signals.front(), wait.within};
    entry.kind = StepEntry::Kind::await;
  }
  return {std::move(step), std::move(entry)};
}

std::vector<EarlyStep> early_steps(Exchange& exchange) {
  const JobRef& job = exchange.job;
  std::vector<EarlyStep> steps;
  if (exchange.progress) steps.push_back({Heartbeat{.job = job, .progress = exchange.progress}});
  for (const bool overwrite : {false, true}) {
    for (Exchange::Value& set : overwrite ? exchange.checkpoints : exchange.values) {
      const auto kind = overwrite ? StepEntry::Kind::checkpoint : StepEntry::Kind::step;
      steps.push_back({Step{job, set.name, SetStep{std::move(set.value), overwrite}},
                       StepEntry{set.name, kind, StepEntry::State::done}});
    }
  }
  if (!exchange.failures.empty()) {
    steps.push_back({Step{job, exchange.failures.front().name, exchange.failures.front().how}});
  } else if (exchange.suspend && exchange.values.empty() && exchange.checkpoints.empty()) {
    steps.push_back(early_wait(job, exchange.waits.front()));
  }
  return steps;
}

void add_early_reply(Exchanged& sum, std::optional<StepEntry> entry, Reply&& reply) {
  // A step's failure ends the lease too, and is answered with the job's status.
  sum.suspended |= std::holds_alternative<Error>(reply) || std::holds_alternative<Status>(reply);
  if (!entry || sum.suspended) return;
  auto* value = std::get_if<StepValue>(&reply);
  entry->value = value != nullptr ? std::move(value->bytes) : std::string{};
  if (entry->kind == StepEntry::Kind::await)
    entry->state = value != nullptr ? StepEntry::State::signal : StepEntry::State::timeout;
  if (const auto* joined = std::get_if<Joined>(&reply)) entry->total = joined->total;
  sum.entries.push_back(std::move(*entry));
}

bool fits_early_level(const Exchange& exchange) {
  const auto is_logged = [](const Exchange::Write& write) { return write.stream == log_stream; };
  const auto is_early = [](const WaitFor& wait) {
    return wait.kind != WaitFor::Kind::first && wait.kind != WaitFor::Kind::retry;
  };
  return std::ranges::all_of(exchange.writes, is_logged) &&
         std::ranges::all_of(exchange.waits, is_early);
}

void send_early_steps(ShardClient& client, std::vector<EarlyStep> steps, Answer answer) {
  const auto sum = std::make_shared<Exchanged>();
  const Answer all = gather(steps.size(), Done{}, [sum, answer = std::move(answer)](Reply&& reply) {
    std::holds_alternative<Error>(reply) ? answer(std::move(reply)) : answer(std::move(*sum));
  });
  for (EarlyStep& step : steps) {
    client.write(std::move(step.command), [sum, all, entry = step.entry](Reply&& reply) {
      const auto* error = std::get_if<Error>(&reply);
      if (error != nullptr && error->code != ErrorCode::suspended) return all(std::move(reply));
      add_early_reply(*sum, entry, std::move(reply));
      all(Done{});
    });
  }
}

}  // namespace

bool take_for_early_level(QueueParts& parts, Operation& operation, Answer& answer) {
  const auto reply = [&](Reply&& with) {
    answer(std::move(with));
    return true;
  };
  if (auto* fetch = std::get_if<Fetch>(&operation)) fetch->lease.with_record = {};
  if (std::get_if<ReadRecord>(std::get_if<Query>(&operation)) != nullptr) return reply(Nothing{});
  auto* command = std::get_if<Command>(&operation);
  if (auto* fail = std::get_if<Fail>(command)) fail->steps = {};
  const auto* write = std::get_if<WriteStream>(command);
  if (std::get_if<WakeTask>(command) != nullptr ||
      (write != nullptr && write->stream == log_stream))
    return reply(Done{});
  auto* exchange = std::get_if<Exchange>(command);
  if (exchange == nullptr || !fits_early_level(*exchange)) return false;
  if (auto refusal = check(*command)) return reply(std::move(*refusal));
  send_early_steps(parts.client_of(exchange->job.id), early_steps(*exchange), std::move(answer));
  return true;
}

}  // namespace muster::runtime
