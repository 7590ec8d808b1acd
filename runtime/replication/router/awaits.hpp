#pragma once

#include <map>
#include <optional>
#include <set>

#include "runtime/replication/router/waiting.hpp"

namespace muster::runtime {

/// The operations of one router that wait for a job to finish. The job's leader says when it has;
/// in case that word is lost, they ask again now and then.
class Awaits {
 public:
  void start(Ticket ticket, const AwaitJob& await, ShardClient& client, Answer answer, Instant now);
  void stop_waiting(Ticket ticket) { finish(ticket, Nothing{}); }

  void ended(const JobId& job, const Reply& outcome);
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
    std::optional<Instant> deadline;
  };

  void finish(Ticket ticket, Reply reply);

  std::map<Ticket, Waiter> waiters_;
  std::set<std::pair<JobId, Ticket>> by_job_;
  std::set<std::pair<Instant, Ticket>> deadlines_;
  Instant renew_at_;
};

}  // namespace muster::runtime
