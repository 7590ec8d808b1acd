#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "runtime/replication/router/topics.hpp"
#include "runtime/replication/router/waiting.hpp"

namespace muster::runtime {

/// The reads and polls of one router. Each *looks*: a poll asks the topic's home what its member
/// holds, and then either asks the partitions' shards for records. If there are none it waits for a
/// leader's word that something has changed; in case that is lost, it looks again now and then.
class TopicFetches {
 public:
  explicit TopicFetches(Topics& topics) : topics_(topics) {}

  void set_time(Instant now) { now_ = now; }

  void start(Ticket ticket, TopicFetch&& fetch, Answer answer);
  void stop_waiting(Ticket ticket);

  void wake(const TopicChanged& changed);
  void renew_soon();

  void settle();
  [[nodiscard]] std::optional<Instant> deadline() const;
  /// Passes on those that are between two looks.
  void hand_over(const Restart& restart);
  /// The shard clients must have been abandoned.
  void abandon(const Error& why);

 private:
  struct Waiter {
    std::string topic;
    std::optional<JoinGroup> member;
    Progress progress;
    std::vector<PartitionStart> starts;
    std::uint32_t count = 0;
    Answer answer;
    Instant deadline;
    Millis interval{0};  ///< Between looks, if nothing changes.
    /// Its next look must show that the leader still leads, which in a cluster takes an entry.
    bool needs_proof = false;
    bool changed = false;        ///< Since its latest look began.
    std::optional<Instant> due;  ///< Unset while it looks.
  };
  using Next = void (TopicFetches::*)(Ticket, Waiter&, Reply&&);

  Answer then(Ticket ticket, Next step);
  [[nodiscard]] Read as_read(const Waiter& waiter, TopicQuery query) const;

  void begin(Ticket ticket, Waiter& waiter, Reply&& reply);
  void looked_up(Ticket ticket, Waiter& waiter, Reply&& reply);
  void look(Ticket ticket, Waiter& waiter);
  void assigned(Ticket ticket, Waiter& waiter, Reply&& reply);
  void ask_partitions(Ticket ticket, Waiter& waiter);
  void read(Ticket ticket, Waiter& waiter, Reply&& reply);
  void polled(Ticket ticket, Waiter& waiter, Reply&& reply);
  bool report_missed(Ticket ticket, const Waiter& waiter, const JoinGroup& member,
                     const Records& records);
  void rest(Ticket ticket, Waiter& waiter);
  void look_again(Ticket ticket, Waiter& waiter);
  void plan(Ticket ticket, Waiter& waiter, std::optional<Instant> due);
  void finish(Ticket ticket, Reply reply);

  Topics& topics_;
  Instant now_;
  Random spread_{0};
  std::map<Ticket, Waiter> waiters_;
  std::map<std::string, std::set<Ticket>> by_topic_;
  std::set<std::pair<Instant, Ticket>> due_;
};

}  // namespace muster::runtime
