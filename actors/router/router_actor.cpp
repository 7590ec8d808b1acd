#include <caf/actor_system.hpp>
#include <caf/send.hpp>

#include "actors/node/children.hpp"
#include "actors/node/messages.hpp"
#include "actors/threads/executor_actor.hpp"

namespace muster::actors {
namespace {

using namespace runtime;

class RouterActor : public ExecutorActor {
 public:
  RouterActor(caf::actor_config& config, NodeContext* context)
      : ExecutorActor(config, context->executor, Executor::Work::brief),
        context_(*context),
        router_(context->calls->router()) {}

  caf::behavior make_behavior() override {
    context_.transport.connect_router(caf::actor{this});
    router_.resume();  // Whatever was sent to a predecessor is lost.
    context_.calls->connect([self = caf::actor{this}] { caf::anon_send(self, SettleAtom::value); });
    return with_settling([this](Mail& mail) {
      guarded([&] {
        for (Envelope& envelope : mail.envelopes) {
          router_.receive(envelope.from, envelope.shard,
                          std::get<ToRouter>(std::move(envelope.body)));
        }
      });
      settle_soon();
    });
  }

 private:
  void settle() override {
    guarded([&] {
      router_.set_level(context_.membership.level());
      context_.calls->start_calls();
      context_.transport.post(router_.settle());
      settle_by(router_.deadline(), now());
    });
  }

  /// A kill comes between two messages, and leaves the router fit for a successor. A throw may not.
  template <class Work>
  void guarded(const Work& work) {
    try {
      router_.set_time(now());
      work();
    } catch (...) {
      context_.calls->recover();
      throw;
    }
  }

  /// A client's patience is real time, even on a node whose jobs live by a test's clock.
  static Instant now() { return Clock{}.now(); }

  NodeContext& context_;
  Router& router_;
};

}  // namespace

supervisors::ChildSpec router_child(NodeContext& context) {
  const auto start = [&context](const supervisors::ChildContext& child) {
    return child.system.spawn<RouterActor>(&context);
  };
  return supervisors::worker("router", start, {.abandon_after = supervisors::forever});
}

}  // namespace muster::actors
