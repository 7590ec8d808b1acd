#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "actors/pool/worker.hpp"
#include "protocol/packed_words.hpp"
#include "protocol/resp/writer.hpp"

namespace muster::cli {

/// What a kept child and its supervisor say to each other, as docs/keep.md has it. It does no I/O,
/// and has no lock.
class ChildSession {
 public:
  /// Answers a command of the child's. False if it waits, and must be tried again after a change.
  [[nodiscard]] bool answer(const protocol::PackedWords& command, protocol::RespWriter out);

  /// Answers a command that could not be read.
  void refuse(const runtime::Error& error, protocol::RespWriter out);

  /// Set once the child has asked for a job: its keeper, or 0.
  [[nodiscard]] std::optional<std::uint64_t> keeper() const { return keeper_; }

  /// The next GETJOB gets it. It must live until `withdraw`.
  void offer(actors::Attempt& attempt);
  [[nodiscard]] bool has_job() const { return attempt_ != nullptr; }
  [[nodiscard]] bool is_delivered() const { return is_delivered_; }
  [[nodiscard]] bool has_outcome() const { return outcome_.has_value(); }
  /// Ends the job's stay, and gives the child's outcome, if there is one.
  std::optional<actors::Outcome> withdraw();

  void tell_to_stop(actors::StopReason reason);
  void tell_to_drain() { news_.push_back({"drain"}); }
  /// From now on, GETJOB tells it to exit.
  void dismiss() { is_dismissed_ = true; }

 private:
  [[nodiscard]] bool give_job(const protocol::PackedWords& command, protocol::RespWriter out);
  [[nodiscard]] bool give_news(protocol::RespWriter out);
  void note_suspension(const protocol::PackedWords& command, protocol::RespWriter out);
  void take_report(const protocol::PackedWords& command, protocol::RespWriter out);
  /// If not, it refuses the command.
  [[nodiscard]] bool holds(const runtime::JobRef& token, protocol::RespWriter out) const;

  std::optional<std::uint64_t> keeper_;
  actors::Attempt* attempt_ = nullptr;
  bool is_delivered_ = false;
  std::optional<actors::Outcome> outcome_;
  std::string refusal_;  ///< Of its last report. The next GETJOB may have been on its way already.
  std::deque<std::vector<std::string>> news_;
  bool is_dismissed_ = false;
};

}  // namespace muster::cli
