#include "api/durable/host_state.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "actors/entropy.hpp"
#include "actors/pool/outcome.hpp"
#include "runtime/model/text.hpp"

namespace muster::detail::durable {
namespace {

constexpr runtime::Millis attend_every{3'000};
constexpr runtime::Millis longest_wait_for_thread{1'000};
/// A second fetch lets one batch be granted while another is on its way.
constexpr std::size_t most_fetches = 2;
/// Past either of these, counting runs that wait for their reports, it fetches only for idle
/// threads.
constexpr std::size_t most_held_runs = 4'096;
constexpr std::size_t most_held_bytes = 64 << 20;

bool starts_run(const runtime::Grant& grant) { return !grant.state->follows; }

}  // namespace

HostState::HostState(std::shared_ptr<const Hosting> hosting, std::shared_ptr<HostInbox> inbox,
                     supervisors::Supervisor activations, actors::Executor& executor)
    : hosting_(std::move(hosting)),
      pool_(hosting_->pool),
      inbox_(std::move(inbox)),
      activations_(hosting_, inbox_, std::move(activations), executor),
      window_(pool_.concurrency),
      random_(actors::draw_entropy()) {}

runtime::Instant HostState::advance() {
  const Instant now = hosting_->clock->now();
  if (now >= tend_at_) {
    tend_at_ = now + std::min(pool_.pace.heartbeat, pool_.lease / 3) / 2;
    for (auto& [id, held] : held_) tend(held, now);
  }
  const std::optional<Instant> hook_due = activations_.watch_hooks();
  if (now >= attend_at_) attend();
  if (now >= retry_at_) send_reports();
  if (now >= retry_at_ && !grace_ends_) fetch();
  start_next_suspect();
  if (grace_ends_) activations_.passivate_idle();
  hosting_->in_hand->store(in_hand_, std::memory_order_relaxed);

  Instant next = std::min(attend_at_, activations_.trim().value_or(Instant::max()));
  next = std::min(next, hook_due.value_or(next));
  if (!held_.empty()) next = std::min(next, tend_at_);
  return retry_at_ > now ? std::min(next, retry_at_) : next;
}

void HostState::drain() {
  if (grace_ends_) return;
  grace_ends_ = hosting_->clock->now() + pool_.grace;
  tend_at_ = attend_at_ = Instant::min();
  stop_fetching();
  for (auto& [id, held] : held_) held.run->drain();
}

bool HostState::is_drained() const {
  if (!grace_ends_ || in_hand_ > 0) return false;
  if (retry_delay_ == pool_.pace.retry_max) return true;
  return held_.empty() && fetches_.empty() && attending_ == 0 && activations_.empty();
}

void HostState::last_will() {
  stop_fetching();
  for (auto& [id, held] : held_) {
    held.run->stop(actors::StopReason::shutdown);
    held.run->abandon();
    // Those under way too: nobody will hear if they fail, and a repeat is harmless.
    actors::Call call{{held.unanswered.begin(), held.unanswered.end()}, [](const auto&) {}};
    std::ranges::move(held.run->take_news().commands, std::back_inserter(call.operations));
    if (!call.operations.empty()) hosting_->client->broker().submit(std::move(call));
  }
}

void HostState::fetch() {
  const bool is_full = held_.size() >= most_held_runs || held_bytes_ >= most_held_bytes;
  const std::size_t window = is_full ? pool_.concurrency : window_.runs();
  // Suspects that wait for their turn keep no thread from other actors.
  std::size_t taken = in_hand_ - (is_full ? 0 : suspects_.size()) + activations_.lost_threads();
  for (const auto& [call, count] : fetches_) taken += count;

  while (taken < window && fetches_.size() < most_fetches) {
    const std::size_t count = std::min(window - taken, (window + 1) / most_fetches);
    taken += count;
    runtime::Fetch fetch{.lease = {.queues = pool_.queues,
                                   .count = static_cast<std::uint32_t>(count),
                                   .duration = pool_.lease,
                                   .worker = hosting_->worker,
                                   .with_record = runtime::WithRecord{hosting_->keeper},
                                   .with_state = runtime::WithState{window_.run_length()}}};
    actors::Broker& broker = hosting_->client->broker();
    actors::Call call{{std::move(fetch)}};
    // The broker calls it, and so is still there.
    call.done = [this, inbox = inbox_, &broker, id = call.id,
                 sent = hosting_->clock->now()](std::vector<runtime::Reply> replies) {
      const auto reply = std::make_shared<runtime::Reply>(std::move(replies.front()));
      if (!inbox->post([=, this] { fetched(id, sent, std::move(*reply)); }))
        actors::release_undelivered(broker, *reply);
    };
    fetches_[call.id] = count;
    broker.submit(std::move(call));
  }
}

void HostState::fetched(actors::CallId call, Instant sent, runtime::Reply reply) {
  fetches_.erase(call);
  if (const auto* error = std::get_if<runtime::Error>(&reply)) return back_off(*error);
  back_in_touch();
  auto* leased = std::get_if<runtime::Leased>(&reply);
  if (leased == nullptr) return;
  for (auto first = leased->grants.begin(); first != leased->grants.end();) {
    const auto end = std::find_if(first + 1, leased->grants.end(), starts_run);
    hold({std::move_iterator{first}, std::move_iterator{end}}, sent);
    first = end;
  }
}

void HostState::hold(std::vector<runtime::Grant> grants, Instant sent) {
  const RunId id = ++last_run_;
  const runtime::Grant& first = grants.front();
  Held& held = held_[id];
  held.shard = first.id.shard;
  held.bytes = first.state->value ? first.state->value->size() : 0;
  for (const runtime::Grant& grant : grants) held.bytes += grant.body.size();
  const Instant now = hosting_->clock->now();
  // A short grant ends at its max-run, which would use an attempt that had never begun.
  const bool is_short = first.lease < std::min(pool_.lease, 3 * longest_wait_for_thread);
  held.begin_by = now + (is_short ? first.lease / 3 : longest_wait_for_thread);
  tend_at_ = std::min(tend_at_, held.begin_by);
  // A fetch may wait for hours, so its sending says little about when the lease began. Such a grant
  // is taken to be due for renewal, and the first heartbeat then gives the true time.
  held.renewed_at = std::max(sent, now - pool_.lease / 3);
  held.run = std::make_shared<LeasedRun>(hosting_, std::move(grants), [this, inbox = inbox_, id] {
    inbox->post([this, id] { hear_from(id); });
  });
  ++in_hand_;
  held_bytes_ += held.bytes;

  if (grace_ends_) return held.run->drain();
  if (held.run->is_suspect()) return suspects_.push_back(id);
  activations_.assign(held.run);
}

/// If one of them kills the process, those that happened to come before it are through.
void HostState::start_next_suspect() {
  if (running_suspect_ || suspects_.empty()) return;
  std::swap(suspects_[random_() % suspects_.size()], suspects_.back());
  running_suspect_ = suspects_.back();
  suspects_.pop_back();
  activations_.assign(held_.at(*running_suspect_).run);
}

void HostState::stop_fetching() {
  for (const auto& [call, count] : fetches_) hosting_->client->broker().stop_waiting(call);
}

void HostState::attend() {
  const bool leaving = grace_ends_.has_value();
  attend_at_ = leaving ? Instant::max() : hosting_->clock->now() + attend_every;
  actors::Call call = call_then([this](const std::vector<runtime::Reply>& replies) {
    --attending_;
    if (const auto* hosts = std::get_if<runtime::ActorHosts>(&replies.front()))
      activations_.keep_own(hosts->keepers);
  });
  call.operations.emplace_back(runtime::Command{runtime::HostActors{
      pool_.name, hosting_->keeper, hosting_->worker, hosting_->options.max_idle, leaving}});
  ++attending_;
  hosting_->client->broker().submit(std::move(call));
}

void HostState::back_off(const runtime::Error& error) {
  const Instant now = hosting_->clock->now();
  if (retry_at_ > now) return;
  if (!retry_delay_) {
    spdlog::warn("host={} will keep trying after {} {}", runtime::printable(pool_.name),
                 name(error.code), runtime::printable(error.message));
  }
  const actors::Pace& pace = pool_.pace;
  retry_delay_ = retry_delay_ ? std::min(*retry_delay_ * 2, pace.retry_max) : pace.retry_min;
  retry_at_ = now + *retry_delay_;
}

void HostState::back_in_touch() {
  if (retry_delay_) spdlog::info("host={} is back in touch", runtime::printable(pool_.name));
  retry_delay_.reset();
}

actors::Call HostState::call_then(std::function<void(std::vector<runtime::Reply>&)> then) const {
  return {.done = [inbox = inbox_, then = std::move(then)](std::vector<runtime::Reply> replies) {
    inbox->post([then, replies = std::move(replies)]() mutable { then(replies); });
  }};
}

}  // namespace muster::detail::durable
