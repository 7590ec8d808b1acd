#include "actors/pool/presence.hpp"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <utility>

#include "actors/entropy.hpp"
#include "actors/pool/outcome.hpp"
#include "runtime/model/text.hpp"

namespace muster::actors {
namespace {

/// The cluster forgets a silent worker anyway, so an exit waits no longer for it.
constexpr std::chrono::seconds time_for_farewell{1};
constexpr runtime::Millis between_counts{50};

runtime::CheckIn first_check_in(runtime::WorkerReport worker) {
  worker.host = name_of_host();
  worker.pid = static_cast<std::uint32_t>(::getpid());
  // RESP's numbers are exact only up to 2^53.
  return {.worker = std::move(worker), .instance = (draw_entropy() >> 12) + 1};
}

}  // namespace

Presence::Presence(Settings settings)
    : settings_(std::move(settings)),
      request_(first_check_in(settings_.worker)),
      thread_([this](const std::stop_token& give_up) { keep_checking_in(give_up); }) {}

Presence::~Presence() {
  leave();
  std::unique_lock lock{mutex_};
  changed_.wait_until(lock, leave_by_.value_or(RealClock::now()), [this] { return has_left_; });
}

void Presence::drain() {
  const std::lock_guard lock{mutex_};
  draining_ = true;
  owes_stop_ = false;
  changed_.notify_all();
}

void Presence::leave() {
  const std::lock_guard lock{mutex_};
  draining_ = true;
  if (!leave_by_) leave_by_ = RealClock::now() + time_for_farewell;
  changed_.notify_all();
}

void Presence::keep_checking_in(const std::stop_token& give_up) {
  runtime::Millis period = runtime::check_in_period;
  std::unique_lock lock{mutex_};
  while (!request_.leaving && !give_up.stop_requested()) {
    request_.worker.draining = draining_;
    request_.leaving = leave_by_.has_value();
    lock.unlock();
    const std::optional<runtime::WorkerOrders> orders = check_in(give_up);
    if (orders) period = orders->next;
    lock.lock();
    if (orders && orders->drain && !std::exchange(draining_, true)) {
      owes_stop_ = true;
      lock.unlock();
      spdlog::info("worker {} is asked to drain", runtime::printable(request_.worker.name));
      if (settings_.stop_fetching) settings_.stop_fetching();
      lock.lock();
    }
    rest(lock, RealClock::now() + period);
  }
  has_left_ = true;
  changed_.notify_all();
}

void Presence::rest(std::unique_lock<std::mutex>& lock, RealClock::time_point until) {
  const auto has_news = [this] { return leave_by_ || draining_ != request_.worker.draining; };
  while (owes_stop_ && !leave_by_) {
    if (!settings_.stop_fetching || settings_.count_running() == 0) {
      owes_stop_ = false;
      lock.unlock();
      settings_.on_drain();
      lock.lock();
    } else if (changed_.wait_for(lock, between_counts, has_news) || RealClock::now() >= until) {
      return;
    }
  }
  changed_.wait_until(lock, until, has_news);
}

std::optional<runtime::WorkerOrders> Presence::check_in(const std::stop_token& give_up) {
  request_.worker.running = settings_.count_running();
  const runtime::Reply reply = settings_.send(request_, give_up);
  if (const auto* orders = std::get_if<runtime::WorkerOrders>(&reply)) return *orders;
  // The fetches tell of an outage that matters, and of a first refusal that they share.
  const auto* error = std::get_if<runtime::Error>(&reply);
  if (error != nullptr && !is_transient(*error) && !request_.worker.draining && ++refusals_ == 2) {
    spdlog::warn("worker {} works on, but cannot be listed or drained: {}",
                 runtime::printable(request_.worker.name), runtime::printable(error->message));
  }
  return std::nullopt;
}

Presence::Send send_through(std::shared_ptr<Broker> broker) {
  struct Answer {
    std::mutex mutex;
    std::condition_variable_any has_come;
    std::optional<runtime::Reply> reply;
  };
  return [broker = std::move(broker)](const runtime::CheckIn& request,
                                      const std::stop_token& give_up) {
    const auto answer = std::make_shared<Answer>();
    broker->submit(Call{{runtime::Command{request}}, [answer](std::vector<runtime::Reply> replies) {
                          const std::lock_guard lock{answer->mutex};
                          answer->reply = std::move(replies.front());
                          answer->has_come.notify_one();
                        }});
    std::unique_lock lock{answer->mutex};
    answer->has_come.wait(lock, give_up, [&] { return answer->reply.has_value(); });
    return answer->reply.value_or(runtime::Nothing{});
  };
}

}  // namespace muster::actors
