#include "examples/archive/display.hpp"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <cstdio>

namespace archive {
namespace {

constexpr std::uint64_t bar_width = 40;

bool has_bar() { return ::isatty(STDOUT_FILENO) == 1; }

}  // namespace

void set_up_log(bool verbose) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("archive"));
  // A log line takes the place of the bar, which is then drawn again below it.
  spdlog::set_pattern(has_bar() && ::isatty(STDERR_FILENO) == 1 ? "\r\033[K%v" : "%v");
  spdlog::set_level(verbose ? spdlog::level::info : spdlog::level::err);
}

ProgressDisplay::~ProgressDisplay() {
  if (has_bar() && shown_tenths_) std::putchar('\n');
}

void ProgressDisplay::show(std::uint64_t done) {
  if (total_ == 0) return;
  const std::uint64_t tenths = done * 10 / total_;
  const std::string figures =
      fmt::format("{:3}%  {} of {}", done * 100 / total_, done, count_of(total_, "file"));
  if (has_bar()) {
    fmt::print("\r[{:<{}}] {}", std::string(done * bar_width / total_, '#'), bar_width, figures);
  } else if (tenths != shown_tenths_) {
    fmt::print("{}\n", figures);
  }
  shown_tenths_ = tenths;
  std::fflush(stdout);
}

std::string count_of(std::uint64_t count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string size_of(std::uint64_t bytes) {
  if (bytes < 1'000) return count_of(bytes, "byte");
  auto size = static_cast<double>(bytes) / 1'000;
  const char* prefix = "kMGTPE";
  for (; size >= 1'000; size /= 1'000) ++prefix;
  return fmt::format("{:.1f} {}B", size, *prefix);
}

}  // namespace archive
