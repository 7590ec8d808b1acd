#include <spdlog/spdlog.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <caf/actor_system.hpp>
#include <caf/send.hpp>
#include <unordered_map>

#include "actors/entropy.hpp"
#include "actors/failure_log_guard.hpp"
#include "actors/halt.hpp"
#include "actors/node/children.hpp"
#include "actors/node/messages.hpp"
#include "actors/threads/executor_actor.hpp"
#include "muster/supervisors/registry.hpp"
#include "runtime/model/text.hpp"
#include "runtime/replication/replica/replica.hpp"

namespace muster::actors {
namespace {

using namespace runtime;

constexpr Millis long_outage = std::chrono::hours{24};
constexpr Millis clock_check{1000};
/// A replica that gets no further after so many restarts never will.
constexpr int hopeless_crashes = 5;

/// Many shards share what eight would take.
std::size_t cache_bytes_for(ShardId shards) {
  return ReplicaOptions{}.cache_bytes * 8 / std::max<std::size_t>(shards, 8);
}

void log_failure(const AttemptFailed& failure) {
  if (FailureLogGuard::exists(failure.id)) return;
  const bool dead = is_finished(failure.status);  // It may have moved to a dead-letter queue.
  spdlog::log(dead ? spdlog::level::warn : spdlog::level::info,
              "{}: job={} queue={} attempt={} error={}", dead ? "dead" : "will retry",
              to_string(failure.id), printable(failure.queue), failure.attempt,
              printable(failure.error));
}

void log_outage(ShardId shard, Millis outage) {
  if (outage < -clock_tolerance) {
    spdlog::warn("the clock is {} behind the last change to shard {}: is it right?",
                 format_roughly(-outage), shard);
  } else if (outage > long_outage) {
    spdlog::warn(
        "by the clock, shard {} last changed {} ago. Its delays and TTLs move on by that much, and "
        "its retention does not",
        shard, format_roughly(outage));
  }
}

/// The crashes of a shard's replica at one entry. It outlives the actors.
struct Crashes {
  LogIndex at = 0;
  int count = 0;
};

class ReplicaActor : public ExecutorActor {
 public:
  ReplicaActor(caf::actor_config& config, NodeContext* context, ShardId shard,
               const supervisors::ChildContext* child, std::shared_ptr<Crashes> crashes)
      : ExecutorActor(config, context->executor),
        context_(*context),
        shard_(shard),
        child_(*child),
        crashes_(std::move(crashes)) {}

  caf::behavior make_behavior() override {
    set_down_handler([this](const caf::down_msg& down) { queue_down(down.source); });
    set_exit_handler([this](caf::exit_msg& exit) {
      if (replica_) guarded([&] { replica_->flush(); });
      quit(std::move(exit.reason));
    });
    // A predecessor's writes may still be in storage's mailbox. The log is read once they are not.
    storage_ = context_.transport.find(Transport::storage);
    monitor(storage_);
    send(storage_, DrainAtom::value);
    return {[this](DrainAtom) { open(); }};
  }

  void on_exit() override {
    status_.leading = false;
    context_.membership.set_replica_status(shard_, status_);
    context_.membership.set_clock_error(shard_, Millis{0});
    replica_.reset();
    state_.reset();
    queues_.clear();
    storage_ = nullptr;
  }

 private:
  struct WatchedQueue {
    caf::actor actor;
    /// An upper bound on the watchers that the actor holds. It drops at least one for each `Wake`
    /// with jobs, so at zero it has nobody to wake, and is spared the messages of a busy queue.
    std::uint64_t most_watchers = 0;
  };

  void open() {
    try {
      state_ = context_.storage->open_state(shard_);
      const ReplicaOptions options{.raft = {.self = context_.identity.node,
                                            .seed = draw_entropy(),
                                            .election_timeout = context_.election_timeout},
                                   .shard = shard_,
                                   .shards = context_.identity.shards,
                                   .cache_bytes = cache_bytes_for(context_.identity.shards),
                                   .supports = context_.membership.supports()};
      replica_ = std::make_unique<Replica>(options, context_.storage->logs(), *state_, now(),
                                           context_.marks ? context_.marks->read(shard_) : Marks{});
    } catch (const Damage& damage) {
      if (context_.folder) context_.folder->suspect();
      return quit(supervisors::crash_reason(damage.what()));
    } catch (const StorageFault& fault) {
      return quit(supervisors::crash_reason(fault.what()));
    }
    context_.transport.connect(Transport::replica(shard_), caf::actor{this});
    child_.ready();
    become(serving());
    settle();
  }

  caf::behavior serving() {
    return with_settling(
        [this](Mail& mail) {
          for (Envelope& envelope : mail.envelopes) {
            guarded([&] {
              replica_->receive(envelope.from, std::get<ToReplica>(std::move(envelope.body)),
                                now());
            });
          }
          settle_soon();
        },
        [this](const Synced& synced) {
          guarded([&] { replica_->synced(synced.serial, synced.low_on_space, now()); });
          settle_soon();
        },
        [this](const Delivered& delivered) {
          replica_->delivered(delivered.to, delivered.reply);
          settle_soon();
        },
        [this](QueueUpAtom, const std::string& queue) { queue_up(queue); });
  }

  void settle() override {
    guarded([&] {
      if (const std::uint64_t revision = context_.membership.revision(); revision != revision_) {
        revision_ = revision;
        replica_->set_target(context_.membership.target(shard_));
      }
      // New entries go to disk first, so that their sync overlaps the applying of older ones.
      replica_->propose(now());
      carry_out(replica_->take_actions());
      if (replica_->has_work_to_apply()) Executor::keep_thread();
      replica_->apply(now());
      replica_->propose(now());
      carry_out(replica_->take_actions());
      inform_membership();
      check_clock();
      settle_by(replica_->deadline(now()), now().instant);
    });
  }

  void inform_membership() {
    ReplicaStatus status = replica_->status();
    const Roster& roster = replica_->roster();
    if (status == status_ && roster.version == roster_version_) return;
    if (status.leading && !(status_.leading && status_.term == status.term)) {
      spdlog::log(status.servers.size() > 1 ? spdlog::level::info : spdlog::level::debug,
                  "this node leads shard {}, in term {}", shard_, status.term);
    }
    status_ = status;
    roster_version_ = roster.version;
    context_.membership.set_replica_status(shard_, std::move(status));
    context_.membership.adopt(roster);
    context_.transport.nudge_cluster();
  }

  void check_clock() {
    const Now time = now();
    if (status_.servers.size() <= 1 || time.instant < check_clock_at_) return;
    check_clock_at_ = time.instant + clock_check;
    const auto error = std::chrono::round<Millis>(replica_->clock_error(time));
    context_.membership.set_clock_error(shard_, abs(error) > clock_tolerance ? error : Millis{0});
  }

  void carry_out(Actions actions) {
    // First, or a crash could leave a mark of the dropped copy beside the log of a later one.
    if (actions.dropped_copy) store_marks(true);
    if (actions.write) send(storage_, std::move(*actions.write));
    if (actions.marked) store_marks(false);
    // Before the answers, which end the leases' `FailureLogGuard`s.
    for (const AttemptFailed& failure : actions.failures) log_failure(failure);
    context_.transport.post(std::move(actions.messages));
    for (Watcher& watcher : actions.watchers) watch(std::move(watcher));
    for (Wake& wake : actions.wakes) wake_queue(std::move(wake));
    for (Deliver& deliver : actions.deliveries) forward(std::move(deliver));
    if (actions.dropped_copy) {
      spdlog::info("shard {} has moved away, so this node has dropped its copy", shard_);
    }
    if (actions.installed_snapshot) spdlog::info("caught up on shard {} from a snapshot", shard_);
    if (actions.outage) log_outage(shard_, std::chrono::round<Millis>(*actions.outage));
  }

  void forward(Deliver deliver) {
    Call call{.done = [self = caf::actor{this}, to = deliver.to](std::vector<Reply> replies) {
      caf::anon_send(self, Delivered{to, std::move(replies.front())});
    }};
    call.operations.emplace_back(std::move(deliver));
    context_.calls->submit(std::move(call));
  }

  void watch(Watcher watcher) {
    if (const auto queue = queues_.find(watcher.queue); queue != queues_.end()) {
      ++queue->second.most_watchers;
      return send(queue->second.actor, std::move(watcher));
    }
    const std::string sibling = child_.path.substr(0, child_.path.rfind('/')) + "/queues";
    child_.registry->find_supervisor(sibling).start_dynamic_child(watcher.queue, watcher.queue, {});
  }

  void wake_queue(Wake wake) {
    const auto queue = queues_.find(wake.queue);
    if (queue == queues_.end() || queue->second.most_watchers == 0) return;
    if (wake.ready > 0) --queue->second.most_watchers;
    send(queue->second.actor, std::move(wake));
  }

  /// A new actor knows of no watchers, so the routers are asked to look at its queue again.
  void queue_up(const std::string& queue) {
    const auto actor = caf::actor_cast<caf::actor>(current_sender());
    queues_[queue] = {actor};
    queue_names_[actor.id()] = queue;
    monitor(actor);
    context_.transport.post({{context_.identity.node, every_node, shard_, Wake{queue}}});
  }

  void queue_down(const caf::actor_addr& actor) {
    if (actor == storage_ && !replica_) return quit(supervisors::crash_reason("storage has died"));
    const auto name = queue_names_.extract(actor.id());
    if (name.empty()) return;
    const auto queue = queues_.find(name.mapped());
    if (queue != queues_.end() && queue->second.actor == actor) queues_.erase(queue);
  }

  template <class Work>
  void guarded(const Work& work) {
    try {
      work();
    } catch (const RolledBack& fault) {
      halt_for_good(fault);
    } catch (const Diverged& fault) {
      halt_for_good(fault);
    } catch (const StorageFault& fault) {
      halt(context_, fault);
    } catch (const std::exception& crash) {
      count_crash(crash);
      throw;
    }
  }

  /// The files themselves are whole, so only the marks can tell the next start.
  void halt_for_good(const StorageFault& fault) {
    store_marks(true);
    halt(context_, fault);
  }

  void store_marks(bool sync) {
    if (context_.marks) context_.marks->write(shard_, replica_->marks(), sync);
  }

  /// The supervisors' budgets count restarts within 10 s. A replica that replays a long log before
  /// each crash is too slow for them to notice, and would keep its shard down for ever.
  void count_crash(const std::exception& crash) {
    if (std::exchange(crashes_->at, replica_->applied()) != replica_->applied())
      crashes_->count = 0;
    if (++crashes_->count < hopeless_crashes) return;
    context_.retire("shard " + std::to_string(shard_) + " crashes again and again at entry " +
                    std::to_string(crashes_->at) + ": " + printable(crash.what()));
  }

  [[nodiscard]] Now now() const { return {context_.clock->now(), context_.clock->wall()}; }

  NodeContext& context_;
  ShardId shard_;
  supervisors::ChildContext child_;
  std::shared_ptr<Crashes> crashes_;
  caf::actor storage_;
  std::shared_ptr<StateStore> state_;
  std::unique_ptr<Replica> replica_;
  std::uint64_t revision_ = 0;
  ReplicaStatus status_;
  std::uint64_t roster_version_ = 0;
  Instant check_clock_at_;
  boost::unordered_flat_map<std::string, WatchedQueue> queues_;
  std::unordered_map<caf::actor_id, std::string> queue_names_;
};

}  // namespace

supervisors::ChildSpec replica_child(NodeContext& context, ShardId shard) {
  const auto start = [&context, shard, crashes = std::make_shared<Crashes>()](
                         const supervisors::ChildContext& child) {
    return child.system.spawn<ReplicaActor>(&context, shard, &child, crashes);
  };
  return supervisors::worker("replica", start, never_abandoned);
}

}  // namespace muster::actors
