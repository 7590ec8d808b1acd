#include "api/durable/sender.hpp"

#include <caf/actor_system.hpp>
#include <caf/after.hpp>
#include <caf/event_based_actor.hpp>

#include "actors/system.hpp"
#include "api/client.hpp"
#include "api/durable/messages.hpp"
#include "api/durable/ref.hpp"

namespace muster::detail::durable {
namespace {

constexpr std::size_t message_overhead = 256;
constexpr std::chrono::milliseconds pause_in_outage{50};
constexpr std::chrono::seconds flush_timeout{10};
/// A repeat must arrive while its name is still known, and a router may hold one for half an hour.
constexpr std::chrono::minutes longest_doubt{20};
constexpr std::chrono::hours names_last{1};

Error shut_down_error() { return {ErrorCode::unavailable, "the node has shut down"}; }

}  // namespace

void Sender::send(const UntypedRef& actor, Message message) {
  const std::size_t weight = message.body.size() + message_overhead;
  const Address to{actor.queue(), actor.key()};
  std::unique_lock lock{mutex_};
  if (closed_ || bytes_ + weight > most_bytes) {
    const Error full{ErrorCode::queue_full, "this node's handles have " +
                                                std::to_string(most_bytes >> 20) +
                                                " MiB of messages under way"};
    const Error why = closed_ ? shut_down_error() : full;
    lock.unlock();
    return message.done({.error = why});
  }
  bytes_ += weight;
  const auto [line, was_idle] = lines_.try_emplace(to);
  line->second.push_back({std::move(message), ++last_number_, weight});
  lock.unlock();
  if (was_idle) send_next_batch(to);
}

void Sender::flush() {
  std::unique_lock lock{mutex_};
  flushed_.wait_for(lock, flush_timeout, [this] { return lines_.empty(); });
}

void Sender::close() {
  closed_ = true;
  run_retries();
}

void Sender::send_next_batch(const Address& to) {
  std::unique_lock lock{mutex_};
  std::deque<Pending>& line = lines_.at(to);
  if (line.empty()) {
    lines_.erase(to);
    if (lines_.empty()) flushed_.notify_all();
    return;
  }
  Batch batch;
  // A stopped broker refuses within the call, so batch after batch would nest.
  for (std::size_t bytes = 0; !line.empty() && (closed_ || !is_full_batch(batch.size(), bytes));) {
    bytes += batch.emplace_back(std::move(line.front())).weight;
    line.pop_front();
  }
  lock.unlock();
  submit(to, std::move(batch));
}

void Sender::submit(const Address& to, Batch batch) {
  actors::Call call;
  for (const Pending& message : batch) {
    const JobOptions once{.dedup = dedup_prefix_ + std::to_string(message.number),
                          .dedup_for = names_last};
    call.operations.emplace_back(runtime::Command{
        runtime::Add{.job = message_job(to.first, to.second, message.body, once)}});
  }
  call.done = [self = shared_from_this(), to,
               batch = std::move(batch)](const std::vector<runtime::Reply>& replies) mutable {
    self->hear(to, std::move(batch), replies);
  };
  broker_->submit(std::move(call));
}

void Sender::hear(const Address& to, Batch batch, const std::vector<runtime::Reply>& replies) {
  Batch again;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    Pending& message = batch[i];
    const auto* error = std::get_if<runtime::Error>(&replies[i]);
    if (error == nullptr) {
      stored(std::move(message), std::get<runtime::Added>(replies[i]).id);
    } else if (auto failure = give_up(message, *error)) {
      settle(message, {.error = std::move(failure)});
    } else {
      again.push_back(std::move(message));
    }
  }
  if (again.empty()) return send_next_batch(to);
  after_pause([this, to, again = std::move(again)]() mutable { submit(to, std::move(again)); });
}

void Sender::stored(Pending message, runtime::JobId job) {
  if (!message.wants_reply) return settle(message, {});
  auto done = [self = shared_from_this(), message = std::move(message)](UntypedRef::Answer answer) {
    self->settle(message, std::move(answer));
  };
  await_reply(*broker_, {job}, std::move(done));
}

std::optional<Error> Sender::give_up(Pending& message, const runtime::Error& error) const {
  if (!is_outage(error)) return to_public(error);
  auto& since = message.in_doubt_since;
  if (error.code == runtime::ErrorCode::unknown && !since) since = Clock::now();
  if (since && (closed_ || Clock::now() - *since > longest_doubt))
    return Error{ErrorCode::unknown_outcome, "the cluster has not said whether it was stored"};
  return closed_ ? std::optional{shut_down_error()} : std::nullopt;
}

void Sender::settle(const Pending& message, UntypedRef::Answer answer) {
  std::unique_lock lock{mutex_};
  bytes_ -= message.weight;
  lock.unlock();
  message.done(std::move(answer));
}

void Sender::after_pause(std::function<void()> retry) {
  std::unique_lock lock{mutex_};
  retries_.push_back(std::move(retry));
  if (retries_.size() > 1) return;
  lock.unlock();
  const auto pause = [](caf::event_based_actor* timer, const std::shared_ptr<Sender>& self) {
    return caf::behavior{caf::after(pause_in_outage) >> [self, timer] {
      self->run_retries();
      timer->quit();
    }};
  };
  // No capture: CAF dereferences a null pointer for a function that is spawned without arguments.
  actors::users_system().spawn(pause, shared_from_this());
}

void Sender::run_retries() {
  std::unique_lock lock{mutex_};
  const auto due = std::exchange(retries_, {});
  lock.unlock();
  for (const auto& retry : due) retry();
}

}  // namespace muster::detail::durable
