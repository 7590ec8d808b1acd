#include "api/durable/activations.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "api/durable/activation.hpp"
#include "runtime/model/text.hpp"

namespace muster::detail::durable {

using supervisors::ActorRef;

void Activations::assign(const std::shared_ptr<LeasedRun>& run) {
  EntryPtr& entry = by_key_[run->key()];
  if (!entry) {
    entry = std::make_shared<Entry>(Entry{.key = run->key()});
    ++active_;
    start(entry, entry->key);
  }
  entry->waiting.push_back(run);
  update(entry);
}

void Activations::settled(const std::shared_ptr<LeasedRun>& run, bool stale) {
  const auto found = by_key_.find(run->key());
  if (found == by_key_.end()) return;
  const EntryPtr entry = found->second;
  std::erase(entry->waiting, run);
  if (std::erase(entry->given, run) == 0 || entry->leaving) return;
  if (stale) {
    mark_leaving(entry);
    return entry->actor.ask_to_stop();
  }
  if (const LeasedRun::Summary summary = run->summary(); summary.handled > 0) {
    bytes_ -= std::exchange(entry->bytes, summary.state_bytes);
    bytes_ += entry->bytes;
  }
  update(entry);
}

void Activations::abandon(const LeasedRun& run) {
  const auto found = by_key_.find(run.key());
  if (found != by_key_.end()) abandon(EntryPtr{found->second}, "a handler");
}

std::optional<runtime::Instant> Activations::trim() {
  const HostOptions& bounds = hosting_->options;
  for (const runtime::Instant now = hosting_->clock->now(); !idle_.empty();) {
    const EntryPtr oldest = idle_.front();
    const runtime::Instant due = oldest->idle_since + bounds.max_idle;
    if (due > now && active_ <= bounds.max_active && bytes_ <= bounds.max_active_bytes) return due;
    passivate(oldest);
  }
  return std::nullopt;
}

std::optional<runtime::Instant> Activations::watch_hooks() {
  for (; !in_hooks_.empty(); in_hooks_.pop_front()) {
    const auto& [deadline, entry] = in_hooks_.front();
    if (entry->gone) continue;
    if (deadline > hosting_->clock->now()) return deadline;
    abandon(entry, "an on_passivate");
  }
  return std::nullopt;
}

void Activations::keep_own(const std::vector<std::uint64_t>& keepers) {
  if (keepers.size() < 2) return;
  for (auto next = idle_.begin(); next != idle_.end();) {
    const EntryPtr entry = *next++;
    const auto weight = [hash = runtime::stable_hash(entry->key)](std::uint64_t keeper) {
      return runtime::host_weight(keeper, hash);
    };
    if (std::ranges::max(keepers, {}, weight) != hosting_->keeper) passivate(entry);
  }
}

void Activations::passivate_idle() {
  while (!idle_.empty()) passivate(EntryPtr{idle_.front()});
}

void Activations::start(const EntryPtr& entry, std::string label) {
  supervisor_.start_dynamic_child(
      std::move(label), entry->key,
      [this, inbox = inbox_, entry](supervisors::Result<ActorRef> result) {
        inbox->post([this, entry, result = std::move(result)] { started(entry, result); });
      });
}

void Activations::started(const EntryPtr& entry, const supervisors::Result<ActorRef>& result) {
  if (result) {
    entry->actor = *result;
    entry->actor.on_exit([this, inbox = inbox_, entry](const supervisors::Exit&) {
      inbox->post([this, entry] { replace(entry); });
    });
    return update(entry);
  }
  // One that was abandoned still has the label, so this one gets a number.
  if (result.failure().refusal == supervisors::Refusal::already_started) return start(entry, {});
  entry->given = std::exchange(entry->waiting, {});
  replace(entry);
}

void Activations::abandon(const EntryPtr& entry, std::string_view culprit) {
  spdlog::error("actor={} queue={} has {} that does not return, and is abandoned",
                runtime::printable(entry->key), runtime::printable(hosting_->queue()), culprit);
  const bool is_made_up_for = replace_thread();
  ++(is_made_up_for ? abandoned_ : lost_threads_);
  entry->actor.on_exit(
      [this, inbox = inbox_, &executor = executor_, is_made_up_for](const supervisors::Exit&) {
        if (is_made_up_for) executor.remove_thread();
        inbox->post([this, is_made_up_for] { --(is_made_up_for ? abandoned_ : lost_threads_); });
      });
  entry->actor.kill();
  replace(entry);
}

bool Activations::replace_thread() try {
  if (abandoned_ >= hosting_->pool.max_abandoned) return false;
  executor_.add_thread();
  return true;
} catch (const std::system_error&) {
  return false;
}

void Activations::replace(const EntryPtr& entry) {
  if (std::exchange(entry->gone, true)) return;
  mark_leaving(entry);
  by_key_.erase(entry->key);
  for (const auto& run : std::exchange(entry->given, {})) run->hand_back_if_waiting();
  for (const auto& run : std::exchange(entry->waiting, {})) assign(run);
}

void Activations::update(const EntryPtr& entry) {
  if (entry->among_idle) idle_.erase(*entry->among_idle);
  entry->among_idle.reset();
  if (entry->leaving || !entry->actor) return;
  for (const auto& run : entry->waiting) give_run(entry->actor, entry->given.emplace_back(run));
  entry->waiting.clear();
  if (!entry->given.empty()) return;
  entry->idle_since = hosting_->clock->now();
  entry->among_idle = idle_.insert(idle_.end(), entry);
}

void Activations::passivate(const EntryPtr& entry) {
  mark_leaving(entry);
  ask_to_passivate(entry->actor, [this, inbox = inbox_, entry] {
    inbox->post([this, entry] {
      in_hooks_.emplace_back(hosting_->clock->now() + hosting_->pool.abandon_after, entry);
    });
  });
}

void Activations::mark_leaving(const EntryPtr& entry) {
  if (std::exchange(entry->leaving, true)) return;
  --active_;
  bytes_ -= entry->bytes;
  update(entry);
}

}  // namespace muster::detail::durable
