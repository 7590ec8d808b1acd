#include "api/manual_clock.hpp"

#include <algorithm>

namespace muster::detail {
namespace {

/// In real time. The clock may jump at any moment, so the time that is left says nothing.
constexpr Duration ask_again_in{2};

/// A sleep that is still open comes back with every exchange.
bool is_news(const runtime::StepEntry& entry) {
  return entry.kind != runtime::StepEntry::Kind::sleep ||
         entry.state != runtime::StepEntry::State::open;
}

}  // namespace

void ManualClock::observe(const actors::Attempt& attempt, const StepRequest& request,
                          runtime::Reply& reply) {
  auto* exchanged = std::get_if<runtime::Exchanged>(&reply);
  if (exchanged == nullptr || std::ranges::any_of(exchanged->entries, is_news)) ++answers_;
  if (exchanged == nullptr || std::get<runtime::Exchange>(request).waits.empty()) return;

  const std::string job = runtime::to_string(attempt.grant().id);
  const std::lock_guard lock{mutex_};
  if (exchanged->suspended) {
    due_.erase(job);
    stuck_.erase(job);
    return;
  }
  due_[job] = exchanged->due_in ? std::optional{passed() + *exchanged->due_in} : std::nullopt;
  exchanged->due_in = ask_again_in;
}

std::optional<Duration> ManualClock::next_due() const {
  const std::lock_guard lock{mutex_};
  std::optional<Duration> next;
  for (const auto& [job, due] : due_) {
    if (due > passed()) next = std::min(*due - passed(), next.value_or(Duration::max()));
  }
  return next;
}

bool ManualClock::has_waits_beside_actions() const {
  const std::lock_guard lock{mutex_};
  return !due_.empty();
}

void ManualClock::set_stuck(std::set<std::string> jobs) {
  const std::lock_guard lock{mutex_};
  stuck_ = std::move(jobs);
  std::erase_if(due_, [&](const auto& entry) { return !stuck_.contains(entry.first); });
}

std::set<std::string> ManualClock::stuck() const {
  const std::lock_guard lock{mutex_};
  return stuck_;
}

}  // namespace muster::detail
