#pragma once

#include <caf/event_based_actor.hpp>
#include <optional>

#include "muster/supervisors/reasons.hpp"
#include "runtime/model/time.hpp"

namespace muster::actors {

/// An actor whose handlers only record their messages. `settle` then does the work for all of them
/// at once. So batches grow with the load, and a lone message waits for no timer.
class BatchingActor : public caf::event_based_actor {
 public:
  using SettleAtom = caf::atom_constant<caf::atom("settle")>;

  explicit BatchingActor(caf::actor_config& config) : event_based_actor(config) {
    supervisors::keep_exception_text(*this);
  }

 protected:
  virtual void settle() = 0;

  /// Has `settle` called after the messages that are in the mailbox now.
  void settle_soon() {
    if (!std::exchange(settle_queued_, true)) send(this, SettleAtom::value);
  }

  /// Has `settle` called by `deadline`. CAF cannot cancel a delayed message, so another is only
  /// sent for an earlier time.
  void settle_by(std::optional<runtime::Instant> deadline, runtime::Instant now) {
    if (!deadline || (alarm_ && *alarm_ <= *deadline)) return;
    if (*deadline <= now) return settle_soon();
    alarm_ = std::min(*deadline, now + std::chrono::seconds{10});
    delayed_send(this, *alarm_ - now, SettleAtom::value, ++alarms_);
  }

  template <class... Handlers>
  caf::behavior with_settling(Handlers... handlers) {
    return {std::move(handlers)...,
            [this](SettleAtom) {
              settle_queued_ = false;
              settle();
            },
            [this](SettleAtom, std::uint64_t alarm) {
              if (alarm != alarms_) return;
              alarm_.reset();
              settle();
            }};
  }

 private:
  bool settle_queued_ = false;
  std::optional<runtime::Instant> alarm_;
  std::uint64_t alarms_ = 0;
};

}  // namespace muster::actors
