#include "api/tasks/steps.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "api/tasks/errors.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"

namespace muster::detail {
namespace {

using runtime::StepEntry;
using runtime::WaitFor;

runtime::FailStep to_fail_step(const StepPolicy& policy) {
  return {.attempts = policy.attempts.value_or(1),
          .backoff_min = policy.backoff_min,
          .backoff_max = policy.backoff_max};
}

/// A step that could not be recorded is refused before its action has run.
void check_step(const Journal& journal, const std::string& name, const StepPolicy& policy) {
  if (!policy.attempts && (policy.backoff_min || policy.backoff_max)) {
    throw Error{ErrorCode::invalid, "step " + in_quotes(name) + " has a backoff but no attempts"};
  }
  const runtime::JobRef token = journal.first_attempt().grant().token();
  require_valid(runtime::Step{token, name, to_fail_step(policy)});
  if (policy.undo) require_valid(runtime::Step{token, name, runtime::Undo{*policy.undo}});
}

/// A retry would only run the action again, for a value that is just as large.
std::string require_size(Journal& journal, const std::string& name, std::string value) {
  if (value.size() <= runtime::limits::body_bytes) return value;
  journal.park("the value of " + in_quotes(name) + " cannot be recorded: it has " +
               std::to_string(value.size()) + " bytes, and the limit is " +
               std::to_string(runtime::limits::body_bytes));
}

void store_undo(Journal& journal, const std::string& name, runtime::NewJob job) {
  if (journal.find(name, StepEntry::Kind::undo)) return;
  journal.ask({runtime::Step{.name = name, .action = runtime::Undo{std::move(job)}}});
}

/// Runs the action once, and records its value, or its failure if the step has attempts. `cause`
/// is then what it threw.
StepEntry try_action(Journal& journal, Journal::Action& running, const std::string& name,
                     const StepPolicy& policy, const std::function<std::string()>& action,
                     std::exception_ptr& cause) {
  std::string value;
  runtime::FailStep failure = to_fail_step(policy);
  const auto began = std::chrono::steady_clock::now();
  try {
    value = running.run(name, action);
    cause = nullptr;
  } catch (const Interrupted&) {
    throw;
  } catch (const StepFailed&) {
    throw;
  } catch (...) {
    const actors::Failed failed = current_failure();
    if (!policy.attempts || failed.fatal) {
      journal.blame(name);
      throw;
    }
    cause = std::current_exception();
    failure.error = runtime::clip(failed.error, runtime::limits::error_bytes);
    if (failed.delay) {
      failure.delay = std::clamp(*failed.delay, runtime::Millis{0}, runtime::max_duration);
    }
  }
  if (cause) return journal.record_failure(name, std::move(failure));
  const auto took = std::chrono::floor<runtime::Millis>(std::chrono::steady_clock::now() - began);
  return journal.record_value(name, require_size(journal, name, std::move(value)), took);
}

StepEntry::Kind entry_kind(WaitFor::Kind kind) {
  switch (kind) {
    case WaitFor::Kind::sleep: return StepEntry::Kind::sleep;
    case WaitFor::Kind::await: return StepEntry::Kind::await;
    case WaitFor::Kind::first: return StepEntry::Kind::first;
    case WaitFor::Kind::join: return StepEntry::Kind::join;
    case WaitFor::Kind::retry: break;
  }
  return StepEntry::Kind::step;
}

void take_turns(Journal& journal, const std::string& name, std::uint32_t checkpoint_every,
                const LoopBody& body, Frame& loop) {
  for (std::uint64_t turns = 1;; ++turns) {
    if (!body.advance()) return;
    const bool leaves = journal.is_draining();
    if (turns % checkpoint_every == 0 || leaves) {
      journal.record_checkpoint(name, require_size(journal, name, body.save()), loop);
    }
    if (leaves) journal.release();
    journal.require_running();
  }
}

}  // namespace

std::string run_step(Journal& journal, const std::string& name, const StepPolicy& policy,
                     const std::function<std::string()>& action) {
  check_step(journal, name, policy);
  Journal::Claim claim{journal, name, StepEntry::Kind::step};
  StepEntry entry = journal.find(name, StepEntry::Kind::step).value_or(StepEntry{});
  std::exception_ptr cause;
  for (bool needs_undo = policy.undo.has_value(); !is_answer(entry);) {
    if (entry.state == StepEntry::State::retrying) {
      entry = journal.wait({.name = name, .kind = WaitFor::Kind::retry}, entry.due);
      continue;
    }
    Journal::Action running{journal};
    if (std::exchange(needs_undo, false)) {
      // It may be called again after an exception, so only `add_undo` minds that the name is taken.
      journal.claim_for_good(name, StepEntry::Kind::undo);
      store_undo(journal, name, *policy.undo);
    }
    entry = try_action(journal, running, name, policy, action, cause);
  }
  claim.keep();
  std::string value = std::move(entry.value).value_or("");
  if (entry.state == StepEntry::State::failed) throw StepFailed{name, std::move(value), cause};
  return value;
}

void add_undo(Journal& journal, const std::string& name, runtime::NewJob job) {
  require_valid(runtime::Step{journal.first_attempt().grant().token(), name, runtime::Undo{job}});
  Journal::Claim claim{journal, name, StepEntry::Kind::undo};
  store_undo(journal, name, std::move(job));
  claim.keep();
}

StepEntry wait_for(Journal& journal, WaitFor wait) {
  // One that is computed from a time that has passed is over.
  if (wait.within) wait.within = std::max(*wait.within, runtime::Millis{0});
  require_valid(runtime::Exchange{
      .job = journal.first_attempt().grant().token(), .number = 1, .waits = {wait}});
  const StepEntry::Kind kind = entry_kind(wait.kind);
  Journal::Claim claim{journal, wait.name, kind};
  StepEntry entry = journal.find(wait.name, kind).value_or(StepEntry{});
  if (!is_answer(entry)) {
    entry =
        journal.wait(std::move(wait), kind == StepEntry::Kind::sleep ? entry.due : std::nullopt);
  }
  claim.keep();
  return entry;
}

void run_loop(Journal& journal, const std::string& name, std::uint32_t checkpoint_every,
              const LoopBody& body) {
  const std::string end = name + "/done";
  check_step(journal, name, {});
  check_step(journal, end, {});
  if (checkpoint_every == 0) throw Error{ErrorCode::invalid, "checkpoint_every must be at least 1"};
  Journal::Claim claim{journal, name, StepEntry::Kind::checkpoint};
  Journal::Claim claim_of_end{journal, end, StepEntry::Kind::step};

  std::optional<StepEntry> last = journal.find(end, StepEntry::Kind::step);
  if (!last || last->state != StepEntry::State::done) {
    const std::optional<StepEntry> checkpoint = journal.find(name, StepEntry::Kind::checkpoint);
    Frame loop{journal, Frame::Kind::loop, Frame::current(journal)};
    if (checkpoint && checkpoint->state == StepEntry::State::done) {
      body.restore(checkpoint->value.value_or(""));
      loop.restored_from = std::max(loop.restored_from, checkpoint->order);
    }
    try {
      if (journal.is_draining()) journal.release();
      take_turns(journal, name, checkpoint_every, body, loop);
      if (loop.check_end) loop.check_end();
      last = journal.record_value(end, require_size(journal, name, body.save()));
    } catch (...) {
      journal.release_claims(loop);
      throw;
    }
  }
  claim.keep();
  claim_of_end.keep();
  body.restore(last->value.value_or(""));
}

}  // namespace muster::detail
