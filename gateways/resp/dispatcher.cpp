#include "gateways/resp/dispatcher.hpp"

#include <atomic>
#include <mutex>
#include <utility>

namespace muster::resp {
namespace {

using runtime::JobRef;
using runtime::Reply;

/// If a release fails, the lease lapses instead, so its reply does not matter.
actors::Call release_call(std::span<const JobRef> tokens) {
  actors::Call call{.done = [](const std::vector<Reply>&) {}};
  for (const JobRef& token : tokens) {
    call.operations.emplace_back(runtime::Release{.job = token, .undelivered = true});
  }
  return call;
}

}  // namespace

/// Shared with the calls in flight, which may outlive the gateway.
class Dispatcher::Mailbox {
 public:
  Mailbox(std::weak_ptr<actors::Broker> broker, std::function<void()> wake)
      : broker_(std::move(broker)), wake_(std::move(wake)) {}

  void deliver(Completion completion) {
    {
      const std::lock_guard open{wake_mutex_};
      if (wake_) {
        if (put(std::move(completion)) == 1) wake_();
        return;
      }
    }
    const auto tokens = granted_tokens(completion.replies);
    if (tokens.empty()) return;
    if (const auto broker = broker_.lock()) broker->submit(release_call(tokens));
  }

  std::vector<Completion> take() {
    const std::lock_guard lock{mutex_};
    return std::exchange(completions_, {});
  }

  void close() {
    const std::lock_guard lock{wake_mutex_};
    wake_ = nullptr;
  }

 private:
  /// Returns how many there are now.
  std::size_t put(Completion completion) {
    const std::lock_guard lock{mutex_};
    completions_.push_back(std::move(completion));
    return completions_.size();
  }

  std::weak_ptr<actors::Broker> broker_;
  std::mutex wake_mutex_;  // Apart from the other, which the loop takes as soon as it is woken.
  std::function<void()> wake_;
  std::mutex mutex_;
  std::vector<Completion> completions_;
};

Dispatcher::Dispatcher(std::shared_ptr<actors::Broker> broker, std::function<void()> wake)
    : broker_(std::move(broker)), mailbox_(std::make_shared<Mailbox>(broker_, std::move(wake))) {}

Dispatcher::~Dispatcher() {
  mailbox_->close();
  for (const Completion& completion : take_completions()) {
    release(granted_tokens(completion.replies));
  }
  flush();
}

actors::CallId Dispatcher::submit(ClientId client, std::vector<runtime::Operation> operations) {
  actors::Call& call = calls_.emplace_back();
  call.operations = std::move(operations);
  call.done = [mailbox = mailbox_, client, id = call.id](std::vector<Reply> replies) {
    mailbox->deliver({client, id, std::move(replies)});
  };
  return call.id;
}

void Dispatcher::release(std::span<const JobRef> tokens) {
  if (!tokens.empty()) calls_.push_back(release_call(tokens));
}

void Dispatcher::flush() {
  // The calls go first, because stopping one that the broker has not seen does nothing.
  if (!calls_.empty()) broker_->submit(std::exchange(calls_, {}));
  for (const actors::CallId call : std::exchange(stopped_, {})) broker_->stop_waiting(call);
}

std::optional<actors::CallId> Dispatcher::run(ClientId client, const Errand& errand) {
  const actors::CallId id = actors::next_call_id();
  // Set by whichever comes first: the errand's end, or the return from its start.
  const auto passed = std::make_shared<std::atomic<bool>>();
  errand([mailbox = mailbox_, client, id, passed] {
    if (passed->exchange(true)) mailbox->deliver({client, id, {runtime::Done{}}});
  });
  return passed->exchange(true) ? std::nullopt : std::optional{id};
}

std::vector<Completion> Dispatcher::take_completions() { return mailbox_->take(); }

std::vector<JobRef> granted_tokens(std::span<const Reply> replies) {
  std::vector<JobRef> tokens;
  for (const Reply& reply : replies) {
    const auto* leased = std::get_if<runtime::Leased>(&reply);
    if (leased == nullptr) continue;
    tokens.reserve(tokens.size() + leased->grants.size());
    for (const runtime::Grant& grant : leased->grants) tokens.push_back(grant.token());
  }
  return tokens;
}

}  // namespace muster::resp
