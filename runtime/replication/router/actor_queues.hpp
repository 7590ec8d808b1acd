#pragma once

#include <functional>
#include <string>
#include <unordered_map>

#include "runtime/replication/router/queue_parts.hpp"

namespace muster::runtime {

/// What concerns all the parts of an actors' queue. Its width is final, so it is asked for once.
class ActorQueues {
 public:
  explicit ActorQueues(QueueParts& parts) : parts_(parts) {}

  /// Makes it an actors' queue, unless that is known to be done. An error goes to `answer` instead.
  void declare(const std::string& queue, Answer answer,
               std::function<void(ShardId width, Answer answer)> proceed);
  /// The same, without waiting.
  void declare(const std::string& queue);

  /// Tells every part, and answers with the home's reply.
  void host(HostActors host, Answer answer);
  void scan(ScanActors scan, Answer answer);

 private:
  QueueParts& parts_;
  std::unordered_map<std::string, ShardId> widths_;
};

}  // namespace muster::runtime
