#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "actors/broker.hpp"
#include "gateways/server/admission.hpp"
#include "gateways/server/plan.hpp"

namespace muster::gateway {

struct Completion {
  ClientId client{};
  actors::CallId call{};
  std::vector<runtime::Reply> replies;
  Loads loads{};
};

/// The event loop's way to the broker and back. Both directions move whole batches, because each
/// crossing between threads costs more than a command does.
class Dispatcher {
 public:
  /// `wake` runs on any thread when there are completions to take, once for each batch, and
  /// never after the destructor.
  Dispatcher(std::shared_ptr<actors::Broker> broker, std::function<void()> wake,
             std::shared_ptr<Buffers> buffers);
  /// Flushes. Jobs that arrive afterwards are released.
  ~Dispatcher();
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;

  Admission& admission() { return admission_; }

  // These take effect at the next flush.
  /// The loads are refunded when the completion is taken, even if the client has gone by then.
  actors::CallId submit(ClientId client, std::vector<runtime::Operation> operations,
                        const Loads& loads = {});
  void stop_waiting(actors::CallId call) { stopped_.push_back(call); }
  /// Hands back jobs that no client has seen, at no cost to them.
  void release(std::span<const runtime::JobRef> tokens);

  /// The operations that the next flush will submit. One on many jobs or bytes counts as many.
  [[nodiscard]] std::size_t unflushed() const;
  void flush();

  /// Starts it at once. Returns nothing if it has ended already; or else its completion will come,
  /// with the one reply `Done`.
  std::optional<actors::CallId> run(ClientId client, const LocalCall& local_call);

  /// Any thread may ask.
  [[nodiscard]] bool has_completions() const;
  std::vector<Completion> take_completions();
  /// The replies that were taken count as arriving until this is called, or more are taken.
  void replies_counted();

 private:
  class Mailbox;

  std::shared_ptr<actors::Broker> broker_;
  std::shared_ptr<Mailbox> mailbox_;
  Admission admission_;
  std::vector<actors::Call> calls_;
  std::vector<actors::CallId> stopped_;
};

/// The tokens of all the jobs that these replies grant.
std::vector<runtime::JobRef> granted_tokens(std::span<const runtime::Reply> replies);

}  // namespace muster::gateway
