#include "api/journal.hpp"

#include <algorithm>
#include <utility>

#include "api/translate.hpp"
#include "muster/task.hpp"
#include "runtime/model/text.hpp"

namespace muster::detail {

Journal::Scope::Scope(Journal& journal, std::string_view step) : journal_(journal), step_(step) {
  const std::lock_guard lock{journal_.mutex_};
  journal_.scopes_.push_back(this);
}

Journal::Scope::~Scope() {
  const std::lock_guard lock{journal_.mutex_};
  std::erase(journal_.scopes_, this);
}

Journal::Journal(const actors::Attempt& attempt, StepLink link, OnInterrupt on_interrupt)
    : attempt_(attempt), link_(std::move(link)), on_interrupt_(std::move(on_interrupt)) {}

std::optional<std::string> Journal::find(std::string_view name) {
  require_running();
  if (attempt_.grant().steps == 0) {
    const std::lock_guard lock{mutex_};
    if (!used_.contains(std::hash<std::string_view>{}(name))) return std::nullopt;
  }
  auto replies = ask({runtime::GetStep{attempt_.grant().token(), std::string{name}}});
  auto* value = std::get_if<runtime::StepValue>(&replies.front());
  return value != nullptr ? std::optional{std::move(value->bytes)} : std::nullopt;
}

runtime::Reply Journal::write(std::string_view name, Action action) {
  std::vector<StepRequest> requests;
  requests.emplace_back(request(name, std::move(action)));
  return std::move(ask(requests).front());
}

std::vector<runtime::Reply> Journal::ask(const std::vector<StepRequest>& requests) {
  require_running();
  if (attempt_.grant().steps == 0) {
    const std::lock_guard lock{mutex_};
    for (const StepRequest& each : requests) {
      const auto* step = std::get_if<runtime::Step>(&each);
      if (step == nullptr || std::holds_alternative<runtime::Undo>(step->action)) continue;
      used_.insert(std::hash<std::string_view>{}(step->name));
    }
  }
  std::vector<runtime::Reply> replies = link_(attempt_, requests);
  if (replies.size() != requests.size()) interrupt(actors::Released{});
  for (const runtime::Reply& reply : replies) {
    if (const auto* refusal = std::get_if<runtime::Error>(&reply)) raise(*refusal);
  }
  return replies;
}

void Journal::raise(const runtime::Error& refusal) {
  using Code = runtime::ErrorCode;
  if (refusal.code == Code::conflict) park(refusal.message);
  // STALE is also the answer to a repeat of a request that has suspended the task.
  const bool lease_has_ended = refusal.code == Code::suspended || refusal.code == Code::stale ||
                               refusal.code == Code::cancelled || refusal.code == Code::no_job;
  if (lease_has_ended) interrupt(actors::Suspended{});
  throw to_public(refusal);
}

void Journal::require_running() {
  // An action that returned because of the stop token must not pass for done.
  if (attempt_.stop_reason()) interrupt(actors::Released{});
  const std::lock_guard lock{mutex_};
  if (over_) throw Interrupted{};
}

void Journal::park(std::string reason) {
  interrupt(actors::Failed{.error = std::move(reason), .park = true});
}

void Journal::interrupt(actors::Outcome outcome) {
  std::unique_lock lock{mutex_};
  if (std::exchange(over_, true)) throw Interrupted{};
  interruption_ = outcome;
  lock.unlock();
  if (on_interrupt_) on_interrupt_(std::move(outcome));
  throw Interrupted{};
}

runtime::Step Journal::request(std::string_view name, Action action) const {
  return {attempt_.grant().token(), std::string{name}, std::move(action)};
}

std::optional<std::string> Journal::current_step() const {
  const std::lock_guard lock{mutex_};
  if (scopes_.empty()) return std::nullopt;
  const auto on = [](std::thread::id thread) {
    return [thread](const Scope* scope) { return scope->thread_ == thread; };
  };
  auto innermost = std::find_if(scopes_.rbegin(), scopes_.rend(), on(std::this_thread::get_id()));
  if (innermost == scopes_.rend()) {
    if (!std::all_of(scopes_.begin(), scopes_.end(), on(scopes_.back()->thread_))) {
      return std::nullopt;
    }
    innermost = scopes_.rbegin();
  }
  const std::string_view step = (*innermost)->step_;
  return step.empty() ? std::nullopt : std::optional{std::string{step}};
}

bool Journal::is_within_scope() const {
  const std::lock_guard lock{mutex_};
  return std::any_of(scopes_.begin(), scopes_.end(), [](const Scope* scope) {
    return scope->thread_ == std::this_thread::get_id();
  });
}

void Journal::blame(actors::FailedStep step) {
  const std::lock_guard lock{mutex_};
  // Of nested steps, it is the innermost that has attempts, or else the innermost.
  if (failure_ == std::current_exception() && (failed_step_.attempts > 0 || step.attempts == 0)) {
    return;
  }
  failure_ = std::current_exception();
  failed_step_ = std::move(step);
}

actors::Failed Journal::attribute(actors::Failed failed) const {
  const std::lock_guard lock{mutex_};
  if (!failure_ || failure_ != std::current_exception()) return failed;
  if (failed_step_.attempts > 0 && !failed.fatal) {
    failed.step = failed_step_;
  } else {
    failed.error.insert(0, "step '" + runtime::printable(failed_step_.name) + "': ");
  }
  return failed;
}

actors::Outcome Journal::conclude(actors::Outcome outcome) {
  const std::lock_guard lock{mutex_};
  over_ = true;
  if (interruption_) return *interruption_;
  return outcome;
}

}  // namespace muster::detail
