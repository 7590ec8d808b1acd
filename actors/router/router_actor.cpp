#include <caf/actor_system.hpp>
#include <caf/send.hpp>

#include "actors/node/children.hpp"
#include "actors/node/messages.hpp"
#include "actors/threads/executor_actor.hpp"

namespace muster::actors {
namespace {

using namespace runtime;

/// Each life of this actor has a new router. It first winds down the router of the life before, if
/// that ended between two messages, as with a kill. See router.hpp.
class RouterActor : public ExecutorActor {
 public:
  RouterActor(caf::actor_config& config, NodeContext* context)
      : ExecutorActor(config, context->executor, Executor::Work::brief),
        context_(*context),
        router_(std::move(context->stopped_router)) {
    if (router_) {
      router_->set_time(now());
      router_->wind_down();
    } else {
      const Identity& identity = context->identity;
      router_ = std::make_unique<Router>(identity.node, identity.shards, draw_entropy());
    }
  }

  caf::behavior make_behavior() override {
    context_.transport.connect(Transport::router, caf::actor{this});
    context_.calls->connect([self = caf::actor{this}] { caf::anon_send(self, SettleAtom::value); });
    return with_settling([this](Mail& mail) {
      guarded([&] {
        for (Envelope& envelope : mail.envelopes) {
          router_->receive(envelope.from, envelope.shard,
                           std::get<ToRouter>(std::move(envelope.body)));
        }
      });
      settle_soon();
    });
  }

  void on_exit() override { context_.stopped_router = std::move(router_); }

 private:
  void settle() override {
    guarded([&] {
      router_->set_level(context_.membership.level());
      if (router_->has_wound_down()) router_ = router_->hand_over(draw_entropy());
      router_->set_alone(context_.membership.is_alone());
      if (!router_->is_winding_down()) context_.calls->start_calls(*router_);
      context_.transport.post(router_->settle());
      settle_by(router_->deadline(), now());
    });
  }

  /// A router that has thrown may be in any state, so nothing more is asked of it.
  template <class Work>
  void guarded(const Work& work) {
    try {
      router_->set_time(now());
      work();
    } catch (...) {
      router_.reset();
      context_.calls->fail_started();
      throw;
    }
  }

  /// Timeouts are in real time, even on a node whose jobs live by a test's clock.
  static Instant now() { return Clock{}.now(); }

  NodeContext& context_;
  std::unique_ptr<Router> router_;
};

}  // namespace

supervisors::ChildSpec router_child(NodeContext& context) {
  const auto start = [&context](const supervisors::ChildContext& child) {
    return child.system.spawn<RouterActor>(&context);
  };
  return supervisors::worker("router", start, {.abandon_after = supervisors::forever});
}

}  // namespace muster::actors
