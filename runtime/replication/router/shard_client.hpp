#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <variant>
#include <vector>

#include "runtime/model/random.hpp"
#include "runtime/replication/actions.hpp"
#include "runtime/replication/validation.hpp"

namespace muster::runtime {

/// Takes the reply to one operation. It is called exactly once, and never from within the call that
/// was given it, unless that call says so.
using Answer = std::function<void(Reply&&)>;

/// How long an operation waits for a leader's answer before it is UNAVAILABLE or UNKNOWN.
inline constexpr Millis answer_timeout{4000};
/// That wait starts anew whenever the shard's messages are `Underway`, up to this in all.
inline constexpr Millis longest_answer_timeout{60'000};

/// A router's session with one shard. It numbers its batches and repeats them, to whichever node
/// leads, until they are answered, so that each command is applied once and in order.
///
/// Only a few requests are under way at a time. What is asked meanwhile forms the next one, so
/// batches grow with the load, and an idle client adds no delay.
class ShardClient {
 public:
  ShardClient(NodeId self, ShardId shard, ShardId shards, std::uint64_t seed);

  /// The read is answered after the commands before it have been applied.
  void write(Command&& command, Answer answer);
  void read(Read&& read, Answer answer);

  void receive(Response&& response);
  /// Returns whether this is a new leader, who knows nothing of what the old one was watching.
  bool follow(NodeId leader, Term term);
  [[nodiscard]] bool follows(NodeId node) const { return node == leader_; }
  [[nodiscard]] bool has_leader() const { return leader_ != 0; }
  /// Whether it has a leader, and no answer is late.
  [[nodiscard]] bool is_prompt() const;
  [[nodiscard]] bool is_busy() const { return !in_flight_.empty() || !queued_.empty(); }
  void forget_leader(NodeId node);
  /// Messages may have been lost: repeats them without the usual wait.
  void repeat_soon() { repeat_at_ = Instant{}; }
  /// A request, its entry or its response is crossing a link: neither repeats nor gives up yet.
  void underway() { underway_at_ = now_; }

  /// Sets the time for the calls that follow.
  void set_time(Instant now) { now_ = now; }
  void set_alone(bool alone) { alone_ = alone; }
  /// Answers whatever has waited past its timeout.
  void expire();
  void send(std::vector<Envelope>& out);
  [[nodiscard]] std::optional<Instant> deadline() const;
  /// Answers everything, as if it had timed out.
  void abandon();

  [[nodiscard]] bool low_on_space() const { return now_ < low_on_space_until_; }

 private:
  struct Item {
    std::variant<Command, Read> what;
    Answer answer;
    Instant deadline;
  };
  struct InFlight {
    Request request;
    std::size_t commands = 0;
    std::vector<Expected> expected;  // Of each command.
    std::vector<Answer> answers;     // Empty once they have been given up on.
    Instant deadline;
  };

  [[nodiscard]] Instant extended(Instant deadline) const;
  [[nodiscard]] Instant next_repeat() const;
  [[nodiscard]] std::size_t bytes_in_flight() const;
  [[nodiscard]] bool gathers() const;
  [[nodiscard]] bool may_send_more() const;
  [[nodiscard]] std::size_t queued_bytes() const;
  InFlight& next_request();
  void replace_invalid(const InFlight& sent, std::vector<Reply>& replies) const;
  void give_up(InFlight& sent);
  void release_unclaimed(const std::vector<Reply>& replies);
  void open_session();
  [[nodiscard]] Error unavailable() const;

  NodeId self_;
  ShardId shard_;
  ShardId shards_;
  Random random_;
  Instant now_;
  bool alone_ = false;

  NodeId leader_ = 0;
  Term term_ = 0;
  Instant sent_at_;  // Of the latest request.
  Instant repeat_at_;
  Instant underway_at_;
  Instant locate_at_;
  Instant low_on_space_until_;
  Instant large_replies_until_;

  SessionId session_{};
  Instant session_used_;
  std::uint64_t last_batch_ = 0;
  std::uint64_t last_tag_ = 0;
  std::deque<Item> queued_;
  std::deque<InFlight> in_flight_;
};

}  // namespace muster::runtime
