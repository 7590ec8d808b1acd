#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace muster::gateway {

/// Limits how fast tokens can be guessed from one address, or from one /64 of IPv6. A `peer` is
/// spelt as `Client::peer`. Thread-safe.
class Guesses {
 public:
  using Time = std::chrono::steady_clock::time_point;

  /// An address may give this many wrong tokens at once, and from then on one in each interval.
  static constexpr int burst = 100;
  static constexpr std::chrono::seconds interval{1};
  /// Past this, the one that is nearest to being forgiven is forgotten.
  static constexpr std::size_t max_sources = 4096;
  static constexpr std::string_view refusal =
      "too many wrong tokens have come from this address; try again in a second";

  /// If not, its token must not even be looked at: the answer would tell a right one.
  [[nodiscard]] bool allows(std::string_view peer, Time now) const;
  /// The same `guess` again does not count, so that a client with an old token locks nobody out.
  void note_wrong(std::string_view peer, std::string_view guess, Time now);

 private:
  struct Source {
    Time forgiven_at;
    std::deque<std::string> latest;
    bool reported = false;

    [[nodiscard]] bool is_spent(Time now) const {
      return forgiven_at > now + (burst - 1) * interval;
    }
  };

  mutable std::mutex mutex_;
  std::map<std::string, Source> sources_;
};

}  // namespace muster::gateway
