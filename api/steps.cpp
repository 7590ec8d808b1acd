// The steps of `Context`, on bytes.

#include <utility>

#include "api/run.hpp"
#include "api/translate.hpp"
#include "runtime/model/command.hpp"
#include "runtime/model/text.hpp"

namespace muster {
namespace {

using detail::Journal;

std::string in_quotes(std::string_view name) { return "'" + runtime::printable(name) + "'"; }

/// A step that could not be recorded is refused before its action has run.
void check_step(const Journal& journal, std::string_view name, const StepOptions& options) {
  if (!options.attempts && (options.backoff_min || options.backoff_max)) {
    throw Error{ErrorCode::invalid, "step " + in_quotes(name) + " has a backoff but no attempts"};
  }
  const runtime::FailStep policy{.attempts = options.attempts.value_or(1),
                                 .backoff_min = options.backoff_min,
                                 .backoff_max = options.backoff_max};
  if (const auto broken = runtime::check(runtime::Command{journal.request(name, policy)})) {
    throw detail::to_public(*broken);
  }
}

std::string stored_value(runtime::Reply reply) {
  return std::get<runtime::StepValue>(std::move(reply)).bytes;
}

runtime::Spawn to_spawn(std::string_view queue, std::string body, const ChildOptions& options) {
  return {.job = detail::to_runtime(queue, std::move(body), options.job),
          .fail_fast = options.fail_fast};
}

}  // namespace

void ChildOutcome::require_success() const {
  if (succeeded()) return;
  throw Fatal{"child " + in_quotes(name) + ", job " + id + ", is " +
              std::string{to_string(status)} + ": " + runtime::printable(error, 1'000)};
}

std::string Context::run_step(std::string_view name, const StepOptions& options,
                              const std::function<std::string()>& action) const {
  Journal& journal = run_->journal();
  check_step(journal, name, options);
  if (auto value = journal.find(name)) return std::move(*value);
  if (options.undo) undo(name, *options.undo);
  try {
    const Journal::Scope scope{journal, name};
    return stored_value(journal.write(name, runtime::SetStep{action()}));
  } catch (...) {
    journal.blame({std::string{name}, options.attempts.value_or(0), options.backoff_min,
                   options.backoff_max});
    throw;
  }
}

std::string Context::idempotency_key() const {
  if (const auto step = run_->journal().current_step()) return idempotency_key(*step);
  throw Error{ErrorCode::invalid, "outside a step's action, idempotency_key() needs a name"};
}

std::string Context::idempotency_key(std::string_view step) const {
  return (id() + '/' + std::to_string(run_->attempt().grant().round) + '/').append(step);
}

void Context::undo(std::string_view name, const Undo& job) const {
  run_->journal().write(name, runtime::Undo{detail::to_runtime(job.queue, job.body, job.options)});
}

void Context::sleep(std::string_view name, Duration duration) const {
  // One that is computed from a time that has passed is over.
  run_->journal().write(name, runtime::Sleep{std::max(duration, Duration{0})});
}

std::optional<std::string> Context::await_signal(std::string_view name, std::string_view signal,
                                                 std::optional<Duration> timeout) const {
  if (timeout) timeout = std::max(*timeout, Duration{0});
  runtime::Reply reply = run_->journal().write(
      name, runtime::AwaitSignal{std::string{signal.empty() ? name : signal}, timeout});
  if (std::holds_alternative<runtime::Nothing>(reply)) return std::nullopt;
  return stored_value(std::move(reply));
}

void Context::run_loop(std::string_view name, const LoopOptions& options, const Loop& loop) const {
  Journal& journal = run_->journal();
  const std::string end = std::string{name} + "/done";
  check_step(journal, name, {});
  check_step(journal, end, {});
  if (options.checkpoint_every == 0) {
    throw Error{ErrorCode::invalid, "checkpoint_every must be at least 1"};
  }
  if (const auto state = journal.find(end)) return loop.restore(*state);
  if (const auto state = journal.find(name)) loop.restore(*state);

  const Journal::Scope scope{journal, {}};
  for (std::uint64_t turns = 1; loop.advance(); ++turns) {
    journal.require_running();
    if (turns % options.checkpoint_every != 0) continue;
    journal.write(name, runtime::SetStep{loop.save(), true, run_->progress()});
  }
  loop.restore(
      stored_value(journal.write(end, runtime::SetStep{loop.save(), false, run_->progress()})));
}

std::string Context::spawn_child(std::string_view name, std::string_view queue, std::string body,
                                 const ChildOptions& options) const {
  const runtime::Reply reply =
      run_->journal().write(name, to_spawn(queue, std::move(body), options));
  return runtime::to_string(std::get<runtime::Spawned>(reply).id);
}

void Context::spawn_children(std::string_view name, std::string_view queue,
                             const ChildOptions& options,
                             const std::function<void(const AddChild&)>& list) const {
  Journal& journal = run_->journal();
  // A step of its own, recorded last, so that a task that wakes need not ask for each child again.
  run_step(name, {}, [&] {
    std::vector<detail::StepRequest> batch;
    std::size_t bytes = 0;
    std::uint64_t count = 0;
    list([&](const std::string& label, std::string body) {
      bytes += body.size();
      ++count;
      batch.emplace_back(journal.request(std::string{name} + '/' + label,
                                         to_spawn(queue, std::move(body), options)));
      if (!detail::is_full_batch(batch.size(), bytes)) return;
      journal.ask(std::exchange(batch, {}));
      bytes = 0;
    });
    if (!batch.empty()) journal.ask(batch);
    return std::to_string(count);
  });
}

void Context::join(std::string_view name, bool any, const VisitChild& visit) const {
  for (runtime::Join page{.any = any};;) {
    auto joined = std::get<runtime::Joined>(run_->journal().write(name, page));
    for (runtime::ChildOutcome& child : joined.children) {
      ChildOutcome outcome{.name = std::move(child.name),
                           .id = runtime::to_string(child.id),
                           .status = detail::to_public(child.status)};
      if (!outcome.succeeded()) outcome.error = child.text;
      visit(std::move(outcome), child.text);
    }
    page.skip += static_cast<std::uint32_t>(joined.children.size());
    if (page.skip >= joined.total || joined.children.empty()) return;
  }
}

void Context::park_undecodable(std::string_view name, const Error& error) const {
  run_->journal().park("what is recorded for " + in_quotes(name) +
                       " does not decode: " + error.what());
}

}  // namespace muster
