#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace muster::cli {

/// A bar on standard error, if that is a terminal, and otherwise nothing. It makes way for `print`
/// and `complain`, and is gone when it is destroyed. One thread may use it.
class ProgressBar {
 public:
  enum class Unit { items, bytes };

  /// `label` must be safe for a terminal. With a `total` of zero it shows only how much is done.
  explicit ProgressBar(std::string label, std::uint64_t total = 0, Unit unit = Unit::items);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // These are cheap enough to call for every item.
  void advance(std::uint64_t more = 1) { show(done_ + more); }
  void show(std::uint64_t done);
  void set_total(std::uint64_t total) { total_ = total; }

 private:
  using Clock = std::chrono::steady_clock;

  void draw(Clock::time_point now);
  [[nodiscard]] std::string amount(std::uint64_t count) const;

  std::string label_;
  std::uint64_t total_;
  Unit unit_;
  bool visible_;
  std::uint64_t done_ = 0;
  Clock::time_point started_ = Clock::now();
  Clock::time_point drawn_;
};

}  // namespace muster::cli
