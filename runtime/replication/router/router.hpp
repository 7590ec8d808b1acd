#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "runtime/model/operation.hpp"
#include "runtime/replication/router/actor_queues.hpp"
#include "runtime/replication/router/awaits.hpp"
#include "runtime/replication/router/backups.hpp"
#include "runtime/replication/router/fetches.hpp"
#include "runtime/replication/router/gather.hpp"
#include "runtime/replication/router/queue_parts.hpp"
#include "runtime/replication/router/shard_client.hpp"
#include "runtime/replication/router/spawns.hpp"
#include "runtime/replication/router/topic_fetches.hpp"

namespace muster::runtime {

/// Takes each operation of one node to the leader of its shard, or of its several shards. Like a
/// replica it has no clock, thread or I/O.
///
/// Its driver sets the time, gives it whatever has come, and sends what `settle` returns. It does
/// so again no later than `deadline`.
///
/// To be restarted, a router first *winds down*: it is given no new operation, and waits for the
/// answers to the requests that it has sent. So no change has an unknown outcome, none is overtaken
/// by a later one, and no lease is granted to nobody. A router that is stuck gets `answer_timeout`
/// for that, like any request. Then a new one takes its place, with none of its state.
class Router {
 public:
  Router(NodeId self, ShardId shards, std::uint64_t seed);
  Router(const Router&) = delete;

  void set_time(Instant now);
  /// The cluster's. An operation that needs a higher one is refused.
  void set_level(FeatureLevel level) { level_ = level; }
  /// Whether the cluster has only one member.
  void set_alone(bool alone);

  /// Each needs a ticket of its own. One that breaks a rule of its own is answered from within this
  /// call.
  void start(Ticket ticket, Operation&& operation, Answer answer);
  void stop_waiting(Ticket ticket);

  void receive(NodeId from, ShardId shard, ToRouter&& message);

  std::vector<Envelope> settle();
  [[nodiscard]] std::optional<Instant> deadline() const;
  /// Answers everything that is under way with UNAVAILABLE or UNKNOWN.
  void abandon();

  /// Begins a restart. Any message from or to this router may have been lost. It may be called
  /// again.
  void wind_down();
  [[nodiscard]] bool is_winding_down() const { return wind_down_by_.has_value(); }
  [[nodiscard]] bool has_wound_down() const;
  /// Returns a new router, and starts there each operation that is only waiting, for the rest of
  /// its time. Abandons all others.
  std::unique_ptr<Router> hand_over(std::uint64_t seed);

 private:
  void write(Command&& command, Answer&& answer);
  void add(Add&& add, Answer&& answer);
  void write_cron(CronCommand&& command, Answer&& answer);
  void write_bulk(Bulk&& bulk, Answer&& answer);
  void read(Query&& query, Answer&& answer);
  void show_queue(const std::string& name, Answer&& answer);
  void scan_queues(const ScanQueues& queues, Answer&& answer);
  template <class Page, class Scan>
  void scan(Scan scan, Answer&& answer) {
    scan_shards<Page>(clients_, 0, clients_.size(), std::move(scan), std::move(answer));
  }
  void count_all(Answer&& answer);
  void find_next_timer(Answer&& answer);

  ShardClient& client_of(const JobId& job) { return parts_.client_of(job); }

  NodeId self_;
  Instant now_;
  std::optional<Instant> wind_down_by_;
  FeatureLevel level_ = newest_level;
  std::vector<ShardClient> clients_;
  QueueParts parts_{clients_};
  Fetches fetches_{clients_, parts_};
  Awaits awaits_;
  ActorQueues actors_{parts_};
  Spawns spawns_{clients_, parts_, actors_};
  Topics topics_{clients_};
  TopicFetches topic_fetches_{topics_};
  Backups backups_{self_, clients_};
};

}  // namespace muster::runtime
