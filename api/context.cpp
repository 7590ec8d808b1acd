// `Context` gives names their scope, and turns the public types into the runtime's. The work is
// done in tasks/.

#include <algorithm>
#include <boost/core/demangle.hpp>
#include <utility>

#include "api/durable/messages.hpp"
#include "api/run.hpp"
#include "api/tasks/branches.hpp"
#include "api/tasks/children.hpp"
#include "api/tasks/steps.hpp"
#include "api/translate.hpp"
#include "runtime/model/text.hpp"

namespace muster {
namespace {

using detail::in_quotes;
using runtime::StepEntry;
using runtime::WaitFor;

std::string name_of(const std::type_info& type) {
  if (type == typeid(std::string)) return "std::string";
  return runtime::printable(boost::core::demangle(type.name()));
}

runtime::NewJob to_job(const Undo& undo) {
  return detail::to_runtime(undo.queue, undo.body, undo.options);
}

runtime::Spawn to_spawn(std::string_view queue, std::string body, const ChildOptions& options) {
  runtime::Spawn spawn{.job = detail::to_runtime(queue, std::move(body), options.job),
                       .fail_fast = options.fail_fast};
  if (options.undoable) spawn.undoable = true;
  return spawn;
}

/// `visit` takes a public outcome and a result.
template <class Visit>
detail::VisitChild with_public_outcome(const Visit& visit) {
  return [&visit](runtime::ChildOutcome ended) {
    ChildOutcome outcome{.name = std::move(ended.name),
                         .id = ended.id == runtime::JobId{} ? "" : runtime::to_string(ended.id),
                         .status = detail::to_public(ended.status)};
    if (!outcome.succeeded()) outcome.error = ended.text;
    visit(std::move(outcome), ended.text);
  };
}

}  // namespace

void detail::refuse_body(const Context& context, const Fatal& error) {
  if (context.run_->grant().steps > 0) context.run_->journal().park(error.what());
  throw Fatal{error.what()};
}

void ChildOutcome::require_success() const {
  if (succeeded()) return;
  throw Fatal{"child " + in_quotes(name) + (id.empty() ? "" : ", job " + id + ",") + " is " +
              std::string{to_string(status)} + ": " + runtime::printable(error, 1'000)};
}

const std::string& Context::id() const { return run_->journal().id(); }

const std::string& Context::queue() const { return run_->grant().queue; }

std::uint32_t Context::attempt() const { return run_->journal().attempt()->grant().attempt; }

std::uint64_t Context::fence() const {
  return static_cast<std::uint64_t>(run_->journal().attempt()->grant().fence);
}

const std::string& Context::key() const { return run_->grant().scheduling->key; }

const std::string& Context::tenant() const { return run_->grant().scheduling->tenant; }

const std::string& Context::traceparent() const { return *run_->grant().trace; }

void Context::progress(std::string_view text) const { run_->journal().set_progress(text); }

std::stop_token Context::stop_token() const { return run_->journal().first_attempt().stop_token(); }

bool Context::stop_requested() const { return stop_token().stop_requested(); }

void Context::log(std::string_view line) const {
  write_item(runtime::log_stream, std::string{line});
}

void Context::write_item(std::string_view stream, std::string item) const {
  run_->journal().write(stream, std::move(item));
}

void Context::add_record(std::string_view topic, std::string body, std::string_view key) const {
  run_->emit({std::string{topic}, std::move(body), std::string{key}});
}

void Context::add_follow_up(std::string_view queue, std::string body,
                            const JobOptions& options) const {
  run_->follow_up(detail::to_runtime(queue, std::move(body), options));
}

void Context::add_message(std::string_view queue, std::string_view key, std::string body,
                          const JobOptions& options) const {
  run_->follow_up(detail::durable::message_job(queue, key, std::move(body), options));
}

Context Context::scope(std::string_view prefix) const {
  if (prefix.empty()) throw Error{ErrorCode::invalid, "a scope's prefix is empty"};
  Context scoped = *this;
  scoped.prefix_.append(prefix) += '/';
  return scoped;
}

std::string Context::full_name(std::string_view name) const {
  // An empty name stays so, and is refused.
  return name.empty() ? std::string{} : std::string{prefix_}.append(name);
}

std::string Context::run_step(std::string_view name, const StepOptions& options,
                              const std::function<std::string()>& action) const {
  detail::StepPolicy policy{options.attempts, options.backoff_min, options.backoff_max};
  if (options.undo) policy.undo = to_job(*options.undo);
  return detail::run_step(run_->journal(), full_name(name), policy, action);
}

std::uint32_t Context::version(std::uint32_t current) const {
  return run_->journal().declare_version(current);
}

bool Context::began_since(std::string_view name, SinceVersion since) const {
  if (const auto version = run_->journal().version()) return *version >= since.version;
  run_->journal().park("step " + in_quotes(full_name(name)) +
                       " has since(), so the handler must first call version()");
}

void Context::run_branches(const std::vector<std::function<void()>>& branches) const {
  detail::run_branches(run_->journal(), branches);
}

std::string Context::idempotency_key() const {
  if (const auto step = run_->journal().current_step()) return Context{run_}.idempotency_key(*step);
  throw Error{ErrorCode::invalid, "outside a step's action, idempotency_key() needs a name"};
}

std::string Context::idempotency_key(std::string_view step) const {
  return id() + '/' + std::to_string(run_->grant().round) + '/' + full_name(step);
}

void Context::undo(std::string_view name, const Undo& job) const {
  detail::add_undo(run_->journal(), full_name(name), to_job(job));
}

void Context::sleep(std::string_view name, Duration duration) const {
  detail::wait_for(run_->journal(),
                   {.name = full_name(name), .kind = WaitFor::Kind::sleep, .within = duration});
}

std::optional<std::string> Context::await_signal(std::string_view name, std::string_view signal,
                                                 std::optional<Duration> timeout) const {
  StepEntry entry =
      detail::wait_for(run_->journal(), {.name = full_name(name),
                                         .kind = WaitFor::Kind::await,
                                         .signals = {std::string{signal.empty() ? name : signal}},
                                         .within = timeout});
  if (entry.state == StepEntry::State::timeout) return std::nullopt;
  return std::move(entry.value);
}

First Context::first(std::string_view name, const std::vector<Trigger>& triggers) const {
  if (triggers.empty()) throw Error{ErrorCode::invalid, "first() needs something to wait for"};
  WaitFor wait{.name = full_name(name), .kind = WaitFor::Kind::first};
  for (const Trigger& trigger : triggers) {
    switch (trigger.kind) {
      case Trigger::Kind::signal: wait.signals.push_back(trigger.signal); break;
      case Trigger::Kind::child: wait.child = true; break;
      case Trigger::Kind::timeout:
        wait.within = std::min(trigger.timeout, wait.within.value_or(trigger.timeout));
        break;
    }
  }
  StepEntry entry = detail::wait_for(run_->journal(), std::move(wait));
  First winner{*this, name};
  winner.name = std::move(entry.winner);
  if (entry.state == StepEntry::State::signal) {
    winner.kind = First::Kind::signal;
    winner.payload_ = std::move(entry.value).value_or("");
  } else if (entry.state == StepEntry::State::child) {
    winner.kind = First::Kind::child;
    winner.id = std::move(entry.value).value_or("");
  } else {
    winner.kind = First::Kind::timeout;
  }
  return winner;
}

void Context::run_loop(std::string_view name, const LoopOptions& options, const Loop& loop) const {
  detail::run_loop(run_->journal(), full_name(name), options.checkpoint_every,
                   {loop.advance, loop.save, loop.restore});
}

std::string Context::spawn_child(std::string_view name, std::string_view queue, std::string body,
                                 const ChildOptions& options) const {
  return detail::spawn_child(run_->journal(), full_name(name),
                             to_spawn(queue, std::move(body), options));
}

void Context::spawn_children(std::string_view name, std::string_view queue,
                             const ChildOptions& options,
                             const std::function<void(const AddChild&)>& list) const {
  detail::spawn_children(run_->journal(), full_name(name), to_spawn(queue, {}, options), list);
}

void Context::join(std::string_view name, bool any, const VisitChild& visit) const {
  detail::join_children(run_->journal(), full_name(name), any, with_public_outcome(visit));
}

void Context::map_items(std::string_view name, std::string_view queue, const MapOptions& options,
                        const std::function<void(const AddItem&)>& list,
                        const VisitChild& visit) const {
  const runtime::MapItems pattern{.job = detail::to_runtime(queue, {}, options.job),
                                  .parallel = options.parallel,
                                  .fail_fast = options.fail_fast,
                                  .undoable = options.undoable};
  detail::map_children(run_->journal(), full_name(name), pattern, list, with_public_outcome(visit));
}

void Context::park_undecodable(std::string_view name, const std::type_info& type,
                               const Error& error) const {
  run_->journal().park("what is recorded for " + in_quotes(full_name(name)) +
                       " does not decode as " + name_of(type) + ": " + error.what());
}

void Context::park_unencodable(std::string_view name, const std::type_info& type,
                               const Error& error) const {
  run_->journal().park("the value of " + in_quotes(full_name(name)) + ", of type " + name_of(type) +
                       ", cannot be recorded: " + error.what());
}

}  // namespace muster
