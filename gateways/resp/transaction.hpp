#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>

#include "gateways/server/plan.hpp"
#include "protocol/packed_words.hpp"

namespace muster::resp {

/// One connection's commands between MULTI and EXEC.
///
/// Each is checked as it comes, and one refusal dooms them all. After EXEC the session runs them as
/// it would a pipeline, and their answers are the elements of EXEC's.
class Transaction {
 public:
  [[nodiscard]] bool is_open() const { return state_ == State::open || state_ == State::doomed; }
  /// From EXEC until `next` has given nothing.
  [[nodiscard]] bool is_running() const { return state_ == State::running; }
  [[nodiscard]] std::size_t size() const { return commands_.size(); }
  [[nodiscard]] std::size_t footprint() const { return footprint_; }

  void open() { state_ = State::open; }
  /// While it is open: the plan that stands in for the command's own.
  gateway::Plan take(const protocol::PackedWords& words, const gateway::Planner& planner,
                     const gateway::Host& host, const gateway::Client& client);
  /// While it is open: a command has been refused, so EXEC will run none.
  void doom() { forget(State::doomed); }
  /// While it runs: the command to run now.
  std::optional<protocol::PackedWords> next();

 private:
  enum class State : std::uint8_t { closed, open, doomed, running };

  gateway::Plan keep(const protocol::PackedWords& words, const gateway::Buffers& buffers);
  gateway::Plan execute();
  void forget(State then);

  State state_ = State::closed;
  std::deque<protocol::PackedWords> commands_;
  std::size_t footprint_ = 0;
};

}  // namespace muster::resp
