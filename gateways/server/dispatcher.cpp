#include "gateways/server/dispatcher.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "gateways/server/limits.hpp"
#include "runtime/model/weight.hpp"

namespace muster::gateway {
namespace {

using runtime::JobRef;
using runtime::Reply;

/// No larger than the rest of what a connection costs.
constexpr std::size_t small_reply_bytes = 4 << 10;
constexpr std::size_t large_reply_bytes = 1 << 20;

/// If a release fails, the lease lapses instead, so its reply does not matter.
actors::Call release_call(std::span<const JobRef> tokens) {
  actors::Call call{.done = [](const std::vector<Reply>&) {}};
  for (const JobRef& token : tokens) {
    call.operations.emplace_back(runtime::Release{.job = token, .undelivered = true});
  }
  return call;
}

constexpr std::size_t bytes_per_operation = 4 << 10;

std::size_t size_of(const runtime::Operation& operation) {
  if (const auto* fetch = std::get_if<runtime::Fetch>(&operation))
    return std::max<std::size_t>(fetch->lease.count, 1);
  const auto* command = std::get_if<runtime::Command>(&operation);
  if (const auto* add = std::get_if<runtime::Add>(command))
    return 1 + add->job.body.size() / bytes_per_operation;
  if (const auto* actor = std::get_if<runtime::ChangeActor>(command);
      actor != nullptr && actor->change.state)
    return 1 + actor->change.state->size() / bytes_per_operation;
  const auto* bulk = std::get_if<runtime::Bulk>(command);
  return bulk != nullptr ? std::max<std::size_t>(bulk->jobs.size(), 1) : 1;
}

}  // namespace

/// Shared with the calls in flight, which may outlive the gateway.
class Dispatcher::Mailbox {
 public:
  Mailbox(std::weak_ptr<actors::Broker> broker, std::function<void()> wake,
          std::shared_ptr<Buffers> buffers)
      : broker_(std::move(broker)), buffers_(std::move(buffers)), wake_(std::move(wake)) {}

  void deliver(Completion completion) {
    {
      const std::lock_guard open{wake_mutex_};
      if (wake_) {
        if (put(std::move(completion)) == 1) wake_();
        return;
      }
    }
    release(completion.replies);
  }

  /// For replies that a client can ask for again. How large they are is known only now, and the
  /// broker can make them faster than the loop takes them.
  void deliver_if_room(Completion completion) {
    const std::size_t bytes = weight(completion.replies);
    if (bytes > small_reply_bytes && !take_room(bytes)) {
      release(completion.replies);
      completion.replies.assign(completion.replies.size(), overloaded_error());
    }
    deliver(std::move(completion));
  }

  std::vector<Completion> take() {
    forget_taken();
    const std::lock_guard lock{mutex_};
    taken_bytes_ = std::exchange(untaken_bytes_, 0);
    return std::exchange(completions_, {});
  }

  void forget_taken() {
    if (taken_bytes_ > 0) buffers_->arriving_bytes -= std::exchange(taken_bytes_, 0);
  }

  bool has_mail() {
    const std::lock_guard lock{mutex_};
    return !completions_.empty();
  }

  void close() {
    const std::lock_guard lock{wake_mutex_};
    wake_ = nullptr;
  }

 private:
  bool take_room(std::size_t bytes) {
    const std::size_t room =
        bytes > large_reply_bytes ? limits::room_for_large_replies : limits::room_for_replies;
    const std::lock_guard lock{mutex_};
    if (buffers_->bytes + buffers_->arriving_bytes >= room) return false;
    buffers_->arriving_bytes += bytes;
    untaken_bytes_ += bytes;
    return true;
  }

  void release(std::span<const Reply> replies) {
    const auto tokens = granted_tokens(replies);
    if (tokens.empty()) return;
    if (const auto broker = broker_.lock()) broker->submit(release_call(tokens));
  }

  /// Returns how many there are now.
  std::size_t put(Completion completion) {
    const std::lock_guard lock{mutex_};
    completions_.push_back(std::move(completion));
    return completions_.size();
  }

  std::weak_ptr<actors::Broker> broker_;
  std::shared_ptr<Buffers> buffers_;
  std::mutex wake_mutex_;  // Apart from the other, which the loop takes as soon as it is woken.
  std::function<void()> wake_;
  std::mutex mutex_;
  std::vector<Completion> completions_;
  std::size_t untaken_bytes_ = 0;
  std::size_t taken_bytes_ = 0;  // The loop's own.
};

Dispatcher::Dispatcher(std::shared_ptr<actors::Broker> broker, std::function<void()> wake,
                       std::shared_ptr<Buffers> buffers)
    : broker_(std::move(broker)),
      mailbox_(std::make_shared<Mailbox>(broker_, std::move(wake), std::move(buffers))) {}

Dispatcher::~Dispatcher() {
  mailbox_->close();
  for (const Completion& completion : take_completions()) {
    release(granted_tokens(completion.replies));
  }
  flush();
}

actors::CallId Dispatcher::submit(ClientId client, std::vector<runtime::Operation> operations,
                                  const Loads& loads) {
  const bool changes = std::ranges::any_of(operations, [](const runtime::Operation& operation) {
    return std::holds_alternative<runtime::Command>(operation);
  });
  actors::Call& call = calls_.emplace_back();
  call.operations = std::move(operations);
  call.done = [mailbox = mailbox_, client, id = call.id, loads,
               changes](std::vector<Reply> replies) {
    Completion completion{client, id, std::move(replies), loads};
    changes ? mailbox->deliver(std::move(completion))
            : mailbox->deliver_if_room(std::move(completion));
  };
  return call.id;
}

void Dispatcher::release(std::span<const JobRef> tokens) {
  if (!tokens.empty()) calls_.push_back(release_call(tokens));
}

std::size_t Dispatcher::unflushed() const {
  std::size_t operations = 0;
  for (const actors::Call& call : calls_) {
    for (const runtime::Operation& operation : call.operations) operations += size_of(operation);
  }
  return operations;
}

void Dispatcher::flush() {
  // The calls go first, because stopping one that the broker has not seen does nothing.
  if (!calls_.empty()) broker_->submit(std::exchange(calls_, {}));
  for (const actors::CallId call : std::exchange(stopped_, {})) broker_->stop_waiting(call);
}

std::optional<actors::CallId> Dispatcher::run(ClientId client, const LocalCall& local_call) {
  const actors::CallId id = actors::next_call_id();
  // Set by whichever comes first: the local call's end, or the return from its start.
  const auto passed = std::make_shared<std::atomic<bool>>();
  local_call([mailbox = mailbox_, client, id, passed] {
    if (passed->exchange(true)) mailbox->deliver({client, id, {runtime::Done{}}});
  });
  return passed->exchange(true) ? std::nullopt : std::optional{id};
}

bool Dispatcher::has_completions() const { return mailbox_->has_mail(); }

void Dispatcher::replies_counted() { mailbox_->forget_taken(); }

std::vector<Completion> Dispatcher::take_completions() {
  std::vector<Completion> completions = mailbox_->take();
  for (const Completion& completion : completions) admission_.refund(completion.loads);
  return completions;
}

std::vector<JobRef> granted_tokens(std::span<const Reply> replies) {
  std::vector<JobRef> tokens;
  for (const Reply& reply : replies) {
    const auto* leased = std::get_if<runtime::Leased>(&reply);
    if (leased == nullptr) continue;
    tokens.reserve(tokens.size() + leased->grants.size());
    for (const runtime::Grant& grant : leased->grants) {
      if (!grant.state->follows) tokens.push_back(grant.token());  // The rest of a run is not held.
    }
  }
  return tokens;
}

}  // namespace muster::gateway
