#pragma once

#include <map>
#include <optional>
#include <utility>

#include "runtime/replication/router/shard_client.hpp"

namespace muster::runtime {

/// Keeps back the replies to the exchanges whose sleep was too short to give up the lease for,
/// until that sleep is over. See `Exchanged::pause`.
class Pauses {
 public:
  /// The answer to use for an exchange that is sent at `now`.
  Answer through(Answer answer, Instant now) {
    return [this, now, answer = std::move(answer)](Reply&& reply) mutable {
      const auto* exchanged = std::get_if<Exchanged>(&reply);
      if (exchanged == nullptr || exchanged->pause <= Millis{0}) return answer(std::move(reply));
      const Instant until = now + std::min(exchanged->pause, longest_held_sleep);
      held_.emplace(until, std::pair{std::move(answer), std::move(reply)});
    };
  }

  void settle(Instant now) {
    while (!held_.empty() && held_.begin()->first <= now) {
      auto [answer, reply] = std::move(held_.extract(held_.begin()).mapped());
      answer(std::move(reply));
    }
  }

  [[nodiscard]] std::optional<Instant> deadline() const {
    return held_.empty() ? std::nullopt : std::optional{held_.begin()->first};
  }

 private:
  std::multimap<Instant, std::pair<Answer, Reply>> held_;
};

}  // namespace muster::runtime
