#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "actors/broker.hpp"
#include "actors/entropy.hpp"
#include "muster/durable_ref.hpp"

namespace muster::detail::durable {

/// Sends a node's messages to durable actors for callers that can neither block nor try again.
/// Each is stored once, and those to one actor in order, through any outage. Thread-safe.
///
/// An actor has one batch under way at a time, since a later one could overtake one that is
/// refused. What comes meanwhile forms the next.
class Sender : public std::enable_shared_from_this<Sender> {
 public:
  /// Of the messages that are not yet stored or answered. Each counts as 256 more than its body.
  static constexpr std::size_t most_bytes = std::size_t{256} << 20;

  struct Message {
    std::string body;
    bool wants_reply = false;  ///< Otherwise it is done once it is stored.
    UntypedRef::Done done;
  };

  explicit Sender(std::shared_ptr<actors::Broker> broker) : broker_(std::move(broker)) {}

  void send(const UntypedRef& actor, Message message);

  /// Blocks until all messages are stored or refused, or for ten seconds.
  void flush();
  /// The broker has stopped: whatever is left fails now, and so do later messages.
  void close();

 private:
  using Clock = std::chrono::steady_clock;
  using Address = std::pair<std::string, std::string>;  ///< The queue and the key.

  struct Pending : Message {
    std::uint64_t number = 0;
    std::size_t weight = 0;
    std::optional<Clock::time_point> in_doubt_since;  ///< An earlier try may have been stored.
  };
  using Batch = std::vector<Pending>;

  void send_next_batch(const Address& to);
  void submit(const Address& to, Batch batch);
  void hear(const Address& to, Batch batch, const std::vector<runtime::Reply>& replies);
  void stored(Pending message, runtime::JobId job);
  /// Why the message fails, unless it is to be sent again.
  [[nodiscard]] std::optional<Error> give_up(Pending& message, const runtime::Error& error) const;
  void settle(const Pending& message, UntypedRef::Answer answer);

  void after_pause(std::function<void()> retry);
  void run_retries();

  const std::shared_ptr<actors::Broker> broker_;
  const std::string dedup_prefix_ = std::to_string(actors::draw_entropy()) + '-';

  std::mutex mutex_;
  std::condition_variable flushed_;
  /// Has an entry for each actor that has a batch under way, with what waits behind that.
  std::map<Address, std::deque<Pending>> lines_;
  std::vector<std::function<void()>> retries_;
  std::uint64_t last_number_ = 0;
  std::size_t bytes_ = 0;
  std::atomic<bool> closed_ = false;
};

}  // namespace muster::detail::durable
