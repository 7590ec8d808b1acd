#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <type_traits>
#include <unordered_map>
#include <vector>

#include "runtime/replication/router/shard_client.hpp"

namespace muster::runtime {

/// Makes the parts of a wide queue look like one queue. Any other is simply a queue of one part.
///
/// The queue's home shard knows how wide it is, and whatever must cover all of it asks there first.
/// Only adds use a cached width: a queue never narrows, so an old width just spreads them less. If
/// an add has a key and so reaches the wrong part, the shard sends it back with the true width.
class QueueParts {
 public:
  explicit QueueParts(std::vector<ShardClient>& clients) : clients_(clients) {}

  ShardClient& client(const std::string& queue, ShardId part = 0);
  [[nodiscard]] ShardId known_width(const std::string& queue) const;
  void learn(const std::string& queue, ShardId width);

  /// Any shard can say that it has no job with an id that names no shard.
  ShardClient& client_of(const JobId& job) { return clients_[job.shard % clients_.size()]; }
  /// Asks the home. An error goes to `answer` instead.
  void with_width(const std::string& queue, Answer answer,
                  std::function<void(ShardId width, Answer answer)> proceed);

  /// The part whose turn it is to take a job.
  ShardId next_part(const std::string& queue);
  /// The part that takes this job, as far as is known.
  ShardId choose(const Add& add);
  void add(Add&& add, ShardId part, Answer answer);
  void configure(Configure configure, Answer answer);
  void pause(SetPause pause, Answer answer);
  /// Answers once every part is empty.
  void drop(const std::string& queue, Answer answer);

  /// Sends a query or a command to the part that its `key` picks, and again if the queue turns out
  /// to be wider.
  template <class Request>
  void send_by_key(Request request, std::string Request::*key, Answer answer) {
    request.width = std::max(request.width, known_width(request.queue));
    ShardClient& part = client(request.queue, part_of_key(request.*key, request.width));
    Answer settle = [this, request, key, answer = std::move(answer)](Reply&& reply) mutable {
      const auto* returned = std::get_if<Misrouted>(&reply);
      if (returned == nullptr || returned->width <= request.width) return answer(std::move(reply));
      learn(request.queue, request.width = returned->width);
      send_by_key(std::move(request), key, std::move(answer));
    };
    if constexpr (std::is_constructible_v<Command, Request>) {
      part.write(std::move(request), std::move(settle));
    } else {
      part.read(Query{std::move(request)}, std::move(settle));
    }
  }
  void show(const std::string& queue, Answer answer);
  /// Adds the other parts to each queue of a page that their home has listed.
  void complete(QueuePage page, Answer answer);
  void peek(const PeekQueue& peek, Answer answer);
  void scan(const ScanJobs& scan, Answer answer);

 private:
  struct Wide {
    ShardId width = 1;
    ShardId turn = 0;
  };
  /// A queue's adds that have a key or a name. When the width changes under them, the later ones
  /// wait until the earlier have been answered or sent back, and so keep their order.
  struct KeyedAdds {
    ShardId width = 1;  ///< That those under way were sent by.
    std::size_t under_way = 0;
    std::uint64_t last = 0;
    std::map<std::uint64_t, std::pair<Add, Answer>> held;
  };

  void add_keyed(KeyedAdds& adds, std::uint64_t number, Add&& add, Answer answer);
  void await_deletion(const std::string& queue, ShardId part, Answer answer);
  Answer after_sharing(Answer answer);
  void add_other_parts(QueueInfo home, Answer answer);

  std::vector<ShardClient>& clients_;
  std::unordered_map<std::string, Wide> wide_;
  std::unordered_map<std::string, KeyedAdds> keyed_;
};

}  // namespace muster::runtime
