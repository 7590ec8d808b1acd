#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/model/limits.hpp"
#include "runtime/replication/router/queue_parts.hpp"
#include "runtime/replication/router/waiting.hpp"

namespace muster::runtime {

/// The fetches of one router, and when to turn each into a `Lease`.
///
/// A lease that finds nothing would cost a log entry, so one is only sent when the queue is thought
/// to have a job. That guess is the leader's last count, plus the adds and minus the leases that
/// have been sent since. So a job that is added for a waiting fetch is leased in the same entry,
/// and both share one sync. A wrong guess only costs time, because every queue with a waiting fetch
/// is also watched: its actor sends a `Wake` when it has jobs, and the watch is renewed each
/// second.
///
/// Each part of a wide queue is guessed at and watched by itself. A fetch leases from one of them,
/// and they take turns, so that none starves and one that is slow holds up no other. A
/// glob is treated as a queue with a part on every shard, whose counts also name queues.
///
/// What a queue has to give depends on what a fetch offers, so each offer is counted by itself.
///
/// A task that is reserved for its keeper is in no count. Its leader tells the keeper's router, and
/// a fetch of that keeper which waits, or comes in time, leases from that shard at once.
class Fetches {
 public:
  Fetches(std::vector<ShardClient>& clients, const QueueParts& parts)
      : clients_(clients), parts_(parts) {}

  void start(Ticket ticket, Fetch&& fetch, Answer answer, Instant now);
  void stop_waiting(Ticket ticket);

  /// A job that will be ready at once has been queued for its shard.
  void expect_job(const std::string& queue, ShardId part);
  void wake(ShardId shard, const Wake& wake);
  void offer(ShardId shard, TaskOffered&& offer, Instant now);
  /// The watches may have been lost.
  void renew_soon() { renew_at_ = Instant{}; }

  /// Queues leases and watches for the shards, and ends the fetches whose time is up.
  void settle(Instant now);
  [[nodiscard]] std::optional<Instant> deadline() const;
  /// Passes on those that have no lease under way.
  void hand_over(const Restart& restart, Instant now);
  /// Ends all of them. The shard clients must have been abandoned.
  void abandon(const Error& why);

  /// How many wait for a queue; nothing if no fetch has named it lately.
  [[nodiscard]] std::optional<std::uint32_t> blocked(const std::string& queue) const;
  [[nodiscard]] std::size_t blocked() const { return waiters_.size(); }

 private:
  /// What is known of one part of a queue.
  struct Demand {
    ShardId shard = 0;
    std::vector<Ticket> unchecked;  // They came after the last count was asked for.
    std::int64_t flow = 0;          // Jobs added less jobs leased, as sent.
    std::int64_t counted_flow = 0;  // What `flow` was when the last count was asked for.
    std::int64_t counted = 0;
    bool trusted = false;  // From a count until a broad fetch gets less than was guessed.
    bool crowded = false;
    bool undemanding = false;
    std::vector<std::string> queues;  // Those that a glob was last seen to match.
    bool watched = false;
    bool wants_count = false;

    [[nodiscard]] std::int64_t guess() const { return counted + flow - counted_flow; }
  };

  /// A queue that fetches have named lately.
  struct Source {
    std::string name;
    bool is_glob = false;
    Box<Offers> offers;
    std::deque<Demand> parts;
    std::size_t turn = 0;
    std::set<Ticket> parked;
    bool dirty = false;
    std::size_t users = 0;  // Waiters, and counts under way.
    Instant used;
  };

  struct Waiter {
    Lease lease;
    Answer answer;
    std::vector<Source*> sources;
    /// The queues whose counts it waits for, so that it can split its COUNT fairly among them.
    std::vector<const Source*> uncounted;
    std::optional<Instant> deadline;
    bool overdue = false;
    bool stopped = false;
    bool has_waited = false;
    std::size_t counts_due = 0;  // It may not give up before it has looked at each part.
    std::size_t leases_due = 0;
    std::size_t planned = 0;  // The jobs that its latest leases were expected to get.
    std::vector<Grant> grants;
    std::optional<Error> error;

    /// As in Disque, one that has had to wait gets a single job.
    [[nodiscard]] std::uint32_t wanted() const {
      return has_waited && !lease.fenced ? 1 : std::min(lease.count, limits::jobs_per_reply);
    }
    /// Whether it has so many queues that they are not all counted again with each lease.
    [[nodiscard]] bool is_broad() const { return sources.size() > 2 && !lease.offers; }
  };

  struct OfferedTask {
    std::string queue;
    ShardId shard = 0;
    Instant until;
  };

  /// How long a shard has owed counts. One that is silent must not keep a fetch from the others.
  struct Silence {
    std::size_t counts_due = 0;
    Instant since;
    bool too_long = false;
  };

  Source& open(const std::string& queue, bool is_glob, const Box<Offers>& offers);
  void widen(Source& source, ShardId width);
  static void attach(Ticket ticket, Waiter& waiter, Demand& demand);
  void touch(Source& source);
  void touch_sources(const Waiter& waiter);
  void park(Ticket ticket, const Waiter& waiter);
  [[nodiscard]] bool has_jobs(const Source& source, const Demand& demand) const;
  [[nodiscard]] bool is_stocked(const Waiter& waiter) const;
  [[nodiscard]] Instant count_deadline(ShardId shard) const;
  void note_silences();
  [[nodiscard]] bool has_heard_enough(const Waiter& waiter) const;
  Demand* next_with_jobs(Source& source);
  void serve(Source& source);
  std::vector<Demand*> choose_parts(const Waiter& waiter, Box<Offers>& offers);
  void lease(Ticket ticket, Waiter& waiter);
  void send_lease(Ticket ticket, Waiter& waiter, ShardId shard, Lease lease);
  void take_offers();
  void take_offer(Ticket ticket, Waiter& waiter, std::deque<OfferedTask>& offers);
  void leased(Ticket ticket, Reply&& reply);
  void count(Source& source, Demand& demand);
  void counted(Source& source, const std::vector<Ticket>& tickets, const Reply& reply);
  void finish(Ticket ticket);
  void renew(Instant now);

  std::vector<ShardClient>& clients_;
  const QueueParts& parts_;
  std::unordered_multimap<std::string, Source> sources_;
  std::unordered_map<Ticket, Waiter> waiters_;
  std::set<std::pair<Instant, Ticket>> deadlines_;
  std::vector<Source*> dirty_;
  std::vector<Ticket> may_end_;
  std::map<ShardId, Silence> silences_;
  std::map<std::uint64_t, std::deque<OfferedTask>> offered_;  // By keeper, oldest first.
  std::set<std::pair<std::uint64_t, Ticket>> by_keeper_;
  Instant now_;  // As of the last `settle`.
  Instant renew_at_;
};

}  // namespace muster::runtime
