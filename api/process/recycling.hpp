#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "runtime/model/time.hpp"

namespace muster::detail {

/// When the child processes of one pool are replaced. Thread-safe.
///
/// A cap on memory that a new child already meets would have it replaced after every job, to no
/// purpose. Such a child is kept for a while, which doubles for as long as its successors start
/// that large.
class Recycling {
 public:
  struct Limits {
    std::optional<std::uint64_t> jobs;
    std::optional<std::uint64_t> bytes;
  };

  /// One child's.
  struct Life {
    std::uint64_t starting_bytes = 0;
    runtime::Instant born;
    runtime::Millis reprieve{0};  ///< It is not replaced for its memory until it is this old.
    std::uint64_t jobs = 0;
  };

  /// Throws `Error` if a limit is zero.
  Recycling(std::string pool, Limits limits);

  /// The resident memory of a child; zero if it has gone, or no limit needs it.
  [[nodiscard]] std::uint64_t measure(int pid) const;
  [[nodiscard]] Life begin_life(std::uint64_t bytes, runtime::Instant now);
  /// Counts a job, and gives the reason if the child must now be replaced.
  [[nodiscard]] std::optional<std::string> after_job(Life& life, std::uint64_t bytes,
                                                     runtime::Instant now);

 private:
  [[nodiscard]] std::string too_large(const Life& life) const;

  const std::string pool_;
  const Limits limits_;
  std::mutex mutex_;
  runtime::Millis reprieve_{0};  ///< Of the child that was last replaced for its memory.
};

}  // namespace muster::detail
