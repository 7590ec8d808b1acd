#include "api/process/recycling.hpp"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "muster/error.hpp"
#include "runtime/model/text.hpp"

namespace muster::detail {
namespace {

constexpr runtime::Millis shortest_reprieve = std::chrono::seconds{1};
constexpr runtime::Millis longest_reprieve = std::chrono::minutes{5};

std::string in_mebibytes(std::uint64_t bytes) {
  return fmt::format("{:.1f} MiB", static_cast<double>(bytes) / (1 << 20));
}

}  // namespace

Recycling::Recycling(std::string pool, Limits limits) : pool_(std::move(pool)), limits_(limits) {
  if (limits.jobs == 0U || limits.bytes == 0U) {
    throw Error{ErrorCode::invalid,
                "recycle_after_jobs and recycle_above_bytes must be at least 1"};
  }
}

std::uint64_t Recycling::measure(int pid) const {
  if (!limits_.bytes) return 0;
  std::uint64_t mapped_pages = 0;
  std::uint64_t resident_pages = 0;
  std::ifstream{"/proc/" + std::to_string(pid) + "/statm"} >> mapped_pages >> resident_pages;
  return resident_pages * static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
}

Recycling::Life Recycling::begin_life(std::uint64_t bytes, runtime::Instant now) {
  Life life{.starting_bytes = bytes, .born = now};
  if (!limits_.bytes || bytes < *limits_.bytes - *limits_.bytes / 10) return life;
  {
    const std::lock_guard lock{mutex_};
    life.reprieve = std::clamp(reprieve_ * 2, shortest_reprieve, longest_reprieve);
  }
  spdlog::warn("pool={} keeps a new child for at least {}: {}", runtime::printable(pool_),
               runtime::format_duration(life.reprieve), too_large(life));
  return life;
}

std::optional<std::string> Recycling::after_job(Life& life, std::uint64_t bytes,
                                                runtime::Instant now) {
  ++life.jobs;
  const auto recycled = [&] {
    return "recycled after " + runtime::counted(life.jobs, "job", "jobs");
  };
  if (life.jobs == limits_.jobs) return recycled();
  if (!limits_.bytes || bytes <= *limits_.bytes || now < life.born + life.reprieve) {
    return std::nullopt;
  }
  const std::lock_guard lock{mutex_};
  reprieve_ = life.reprieve;
  if (life.reprieve > runtime::Millis{0}) return recycled() + ": " + too_large(life);
  return fmt::format("{}: it has {}, and the cap is {}", recycled(), in_mebibytes(bytes),
                     in_mebibytes(*limits_.bytes));
}

std::string Recycling::too_large(const Life& life) const {
  return fmt::format("the memory cap of {} is too low for a child that starts with {}",
                     in_mebibytes(limits_.bytes.value_or(0)), in_mebibytes(life.starting_bytes));
}

}  // namespace muster::detail
