// A queue's actor knows which nodes have fetches waiting for it. When the queue gains jobs it wakes
// only as many as the jobs can serve, longest-waiting first. It holds nothing that the routers do
// not tell it again each second, and it exits once they have stopped.

#include <caf/actor_system.hpp>
#include <deque>

#include "actors/node/children.hpp"
#include "actors/node/messages.hpp"
#include "actors/threads/batching_actor.hpp"

namespace muster::actors {
namespace {

using namespace runtime;

constexpr Millis idle_life{10'000};
/// A node that was woken may no longer want the jobs. After this long the others look too.
constexpr Millis head_start{20};

class QueueActor : public BatchingActor {
 public:
  QueueActor(caf::actor_config& config, NodeContext* context, ShardId shard, std::string name)
      : BatchingActor(config), context_(*context), shard_(shard), name_(std::move(name)) {}

  caf::behavior make_behavior() override {
    send(context_.transport.find(Transport::replica(shard_)), QueueUpAtom::value, name_);
    settle();
    return with_settling([this](Watcher& watcher) { watch(std::move(watcher)); },
                         [this](const Wake& wake) { share_out(wake.ready); });
  }

 private:
  void watch(Watcher watcher) {
    watched_ = now();
    const auto known = std::ranges::find(watchers_, watcher.node, &Watcher::node);
    if (known == watchers_.end()) return watchers_.push_back(std::move(watcher));
    known->waiting = watcher.waiting;
  }

  void share_out(std::uint64_t ready) {
    for (std::uint64_t promised = 0; promised < ready && !watchers_.empty();) {
      const std::uint64_t left =
          ready - std::exchange(promised, promised + watchers_.front().waiting);
      wake_first(left);
    }
    if (watchers_.empty() || wake_rest_at_) return;
    wake_rest_at_ = now() + head_start;
    settle_by(wake_rest_at_, now());
  }

  void settle() override {
    if (wake_rest_at_ && *wake_rest_at_ <= now()) {
      while (!watchers_.empty()) wake_first(0);
      wake_rest_at_.reset();
    }
    if (watched_ + idle_life <= now()) return quit();
    settle_by(wake_rest_at_.value_or(watched_ + idle_life), now());
  }

  void wake_first(std::uint64_t ready) {
    context_.transport.post(
        {{context_.identity.node, watchers_.front().node, shard_, Wake{name_, ready}}});
    watchers_.pop_front();
  }

  static Instant now() { return Clock{}.now(); }

  NodeContext& context_;
  ShardId shard_;
  std::string name_;
  std::deque<Watcher> watchers_;
  Instant watched_ = now();
  std::optional<Instant> wake_rest_at_;
};

}  // namespace

supervisors::ChildSpec queue_child(NodeContext& context, ShardId shard) {
  const auto start = [&context, shard](const supervisors::ChildContext& child) {
    return child.system.spawn<QueueActor>(&context, shard, child.argument);
  };
  return supervisors::worker("queue", start, {.restart = supervisors::Restart::transient});
}

}  // namespace muster::actors
