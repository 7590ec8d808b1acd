#pragma once

// A replica whose shard has moved away drops its copy. The roster only says where the shard should
// be, so it waits for the word of the shard's leader that the group has really let it go.
//
// - The leader must not be counting on anything that the replica has acknowledged. So it asks only
//   once no leader has sent it anything for a while, and takes no answer if one has since.
// - A server that missed the move still counts the replica as a voter, and an empty log would grant
//   any vote. So the replica casts none until it again has all that was committed when it left.

#include <optional>

#include "runtime/model/random.hpp"
#include "runtime/replication/message.hpp"

namespace muster::runtime {

class Departure {
 public:
  /// A leader has sent something, or the replica has no reason to leave.
  void call_off() { *this = {}; }

  /// For a replica that should leave: what to ask the others now, if anything.
  std::optional<AskToLeave> take_question(Instant now, Random& random) {
    if (!ask_at_) ask_at_ = now + silence;
    if (now < *ask_at_) return std::nullopt;
    ask_at_ = now + ask_again_after;
    if (!question_) question_ = random.next();
    return AskToLeave{*question_};
  }

  [[nodiscard]] bool is_answered_by(const Dismissal& dismissal) const {
    return question_ == dismissal.question;
  }
  [[nodiscard]] std::optional<Instant> deadline() const { return ask_at_; }

 private:
  /// Longer than any acknowledgement is on its way.
  static constexpr Millis silence{10'000};
  static constexpr Millis ask_again_after{1000};

  std::optional<Instant> ask_at_;
  std::optional<std::uint64_t> question_;
};

}  // namespace muster::runtime
