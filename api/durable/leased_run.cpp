#include "api/durable/leased_run.hpp"

#include <algorithm>
#include <utility>

#include "actors/pool/outcome.hpp"

namespace muster::detail::durable {
namespace {

/// After this long a run gives up its thread, so that a busy actor holds up no other.
constexpr std::chrono::milliseconds longest_run{100};
/// Of the states and replies that a run may have on their way.
constexpr std::size_t most_run_bytes = 4 << 20;

bool has_lapsed_often(const runtime::Grant& grant) { return grant.tally.lapses >= 2; }

bool changes_actor(const runtime::ActorChange& change) {
  return change.state || change.forget || !change.timers.empty() ||
         !change.cancelled_timers.empty();
}

std::size_t bytes_of(const runtime::Finish& finish) {
  std::size_t bytes =
      finish.result.size() + (finish.change->state ? finish.change->state->size() : 0);
  for (const runtime::NewJob& job : finish.follow_ups) bytes += job.body.size();
  for (const runtime::AddRecord& record : finish.records) bytes += record.body.size();
  return bytes;
}

}  // namespace

LeasedRun::LeasedRun(std::shared_ptr<const Hosting> hosting, std::vector<runtime::Grant> grants,
                     std::function<void()> on_news)
    : hosting_(std::move(hosting)),
      on_news_(std::move(on_news)),
      key_(grants.front().scheduling->key),
      is_suspect_(has_lapsed_often(grants.front())),
      state_(std::exchange(grants.front().state.edit(), {})),
      grants_(std::move(grants)),
      summary_{.granted = grants_.size()} {}

std::shared_ptr<actors::Attempt> LeasedRun::begin() {
  const Lock lock{mutex_};
  if (news_.is_over) return nullptr;
  if (!began_) began_ = RealClock::now();
  attempt_ = std::make_shared<actors::Attempt>(std::move(grants_[current_]), hosting_->clock);
  return attempt_;
}

void LeasedRun::await_lease(const actors::Attempt& attempt) {
  Lock lock{mutex_};
  const auto is_decided = [&] {
    return attempt_.get() != &attempt || confirmed_ == attempt.grant().id;
  };
  if (is_decided()) return;
  add_heartbeat();
  confirmed_changed_.wait(lock, attempt.stop_token(), is_decided);
}

void LeasedRun::end(actors::Outcome outcome, runtime::ActorChange change, std::size_t state_bytes) {
  const Lock lock{mutex_};
  if (news_.is_over) return;
  summary_.handled = current_ + 1;
  summary_.took = RealClock::now() - began_.value_or(RealClock::time_point{});
  summary_.state_bytes = state_bytes;
  if (stopped_) return close();

  attempt_.reset();
  confirmed_changed_.notify_all();
  if (auto* finished = std::get_if<actors::Finished>(&outcome); finished && changes_actor(change))
    finished->change = std::move(change);
  auto command = actors::to_command(grants_[current_].token(), std::move(outcome));
  auto* finish = command ? std::get_if<runtime::Finish>(&*command) : nullptr;
  if (finish != nullptr) sent_bytes_ += bytes_of(*finish);
  if (finish != nullptr && goes_on()) {
    finish->next = grants_[++current_].id;
  } else {
    news_.is_over = true;
  }
  if (command) news_.commands.push_back(std::move(*command));
  announce();
}

LeasedRun::News LeasedRun::take_news() {
  const Lock lock{mutex_};
  announced_ = false;
  return {std::exchange(news_.commands, {}), news_.is_over};
}

LeasedRun::Summary LeasedRun::summary() const {
  const Lock lock{mutex_};
  return summary_;
}

void LeasedRun::renew() {
  const Lock lock{mutex_};
  if (news_.commands.empty()) add_heartbeat();
}

void LeasedRun::confirm(const runtime::JobId& job) {
  const Lock lock{mutex_};
  confirmed_ = job;
  confirmed_changed_.notify_all();
}

bool LeasedRun::hand_back_if_waiting() {
  const Lock lock{mutex_};
  if (began_ || news_.is_over) return false;
  close();
  return true;
}

void LeasedRun::drain() {
  const Lock lock{mutex_};
  draining_ = true;
  if (attempt_) attempt_->drain();
  if (!attempt_) close();
}

void LeasedRun::stop(actors::StopReason reason) {
  const Lock lock{mutex_};
  if (!stopped_) stopped_ = reason;
  if (attempt_) attempt_->stop(reason);
  if (!attempt_) close();
}

bool LeasedRun::abandon() {
  const Lock lock{mutex_};
  if (news_.is_over) return false;
  close();
  return true;
}

bool LeasedRun::is_stopped() const {
  const Lock lock{mutex_};
  return stopped_.has_value();
}

bool LeasedRun::goes_on() const {
  return current_ + 1 < grants_.size() && !has_lapsed_often(grants_[current_ + 1]) &&
         !is_suspect_ && !draining_ && summary_.took < longest_run && sent_bytes_ < most_run_bytes;
}

void LeasedRun::add_heartbeat() {
  if (news_.is_over) return;
  news_.commands.emplace_back(
      runtime::Heartbeat{grants_[current_].token(), hosting_->pool.lease,
                         attempt_ ? attempt_->take_progress() : std::nullopt});
  announce();
}

void LeasedRun::close() {
  if (std::exchange(news_.is_over, true)) return;
  const runtime::JobRef token = grants_[current_].token();
  std::optional<runtime::Command> command = runtime::Release{.job = token, .undelivered = true};
  if (std::exchange(attempt_, nullptr) && stopped_) {
    const actors::Failed killed{.error = "its activation was killed", .crashed = true};
    command = actors::to_command(token, stopped_ == actors::StopReason::restarted
                                            ? killed
                                            : actors::outcome_of(*stopped_, hosting_->pool));
  }
  if (command) news_.commands.push_back(std::move(*command));
  announce();
}

void LeasedRun::announce() {
  if (!std::exchange(announced_, true)) on_news_();
}

}  // namespace muster::detail::durable
