#include "cli/output/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cli/output/terminal.hpp"

namespace muster::cli {
namespace {

constexpr std::size_t bar_columns = 24;
constexpr auto redraw_pause = std::chrono::milliseconds{100};

}  // namespace

ProgressBar::ProgressBar(std::string label, std::uint64_t total, Unit unit)
    : label_(std::move(label)), total_(total), unit_(unit), visible_(can_draw_on(STDERR_FILENO)) {
  if (visible_) draw(started_);
}

ProgressBar::~ProgressBar() { erase_status_line(); }

void ProgressBar::show(std::uint64_t done) {
  done_ = done;
  if (!visible_) return;
  const auto now = Clock::now();
  if (now - drawn_ >= redraw_pause || done_ == total_) draw(now);
}

void ProgressBar::draw(Clock::time_point now) {
  drawn_ = now;
  if (total_ == 0) return show_status_line(fmt::format("{} {}", label_, amount(done_)));
  const double share = std::min(1.0, static_cast<double>(done_) / static_cast<double>(total_));
  std::string line = fmt::format("{} [{:<{}}] {:3}%  {} of {}", label_,
                                 std::string(std::size_t(share * bar_columns), '#'), bar_columns,
                                 int(share * 100), amount(done_), amount(total_));
  // Before this, an estimate of the time left would be mostly noise.
  if (const auto spent = now - started_; spent >= std::chrono::seconds{1} && share >= 0.001) {
    const auto left = std::chrono::ceil<std::chrono::seconds>(spent * ((1 - share) / share));
    line += fmt::format(", {} left", rough_duration(left));
  }
  show_status_line(line);
}

std::string ProgressBar::amount(std::uint64_t count) const {
  if (unit_ == Unit::items) return std::to_string(count);
  auto size = static_cast<double>(count) / 1024;
  const char* prefix = "KMGTPE";
  for (; size >= 1024; size /= 1024) ++prefix;
  return fmt::format("{:.1f} {}iB", size, *prefix);
}

}  // namespace muster::cli
