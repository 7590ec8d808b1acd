#pragma once

#include <map>
#include <optional>
#include <set>
#include <variant>

#include "runtime/replication/router/waiting.hpp"

namespace muster::runtime {

/// The operations of one router that wait for a job: for it to finish, or for one of its streams to
/// grow. The job's leader says when; in case that word is lost, they ask again now and then.
class Awaits {
 public:
  void start(Ticket ticket, const AwaitJob& await, ShardClient& client, Answer answer, Instant now);
  void start(Ticket ticket, FollowStream follow, ShardClient& client, Answer answer, Instant now);
  void stop_waiting(Ticket ticket);

  void ended(const JobId& job, const Reply& outcome);
  /// A stream of the job may have grown or ended.
  void grew(const JobId& job);
  void renew_soon() { renew_at_ = Instant{}; }

  void settle(Instant now);
  [[nodiscard]] std::optional<Instant> deadline() const;
  void hand_over(const Restart& restart, Instant now);
  void abandon(const Error& why);

 private:
  struct Waiter {
    JobId job;
    ShardClient* client;
    Answer answer;
    std::optional<ReadStream> stream;  ///< Unset if it waits for the job's end.
    std::optional<Instant> deadline;
    bool has_looked = false;
  };

  void start(Ticket ticket, Waiter waiter, std::optional<Millis> wait, Instant now);
  void look(Ticket ticket, const Waiter& waiter);
  void seen(Ticket ticket, Reply&& reply);
  void finish(Ticket ticket, Reply reply);

  std::map<Ticket, Waiter> waiters_;
  std::set<std::pair<JobId, Ticket>> by_job_;
  std::set<std::pair<Instant, Ticket>> deadlines_;
  Instant renew_at_;
};

}  // namespace muster::runtime
