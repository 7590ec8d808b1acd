#pragma once

#include <spdlog/sinks/sink.h>

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <string>

namespace muster::actors {

/// A sink for a standard stream that may be a pipe which nobody reads. A thread of its own does the
/// writing. When too much is waiting the oldest lines are dropped, and a line says how many.
///
/// spdlog's asynchronous logger will not do: it joins its thread at exit, and that thread holds the
/// stream's `FILE`, so a full pipe would keep the process from ending.
class BufferedLog final : public spdlog::sinks::sink {
 public:
  static constexpr std::size_t buffer_bytes = 1 << 20;

  /// It lasts as long as the process, and is flushed at `exit`.
  static std::shared_ptr<BufferedLog> open(int descriptor);

  void log(const spdlog::details::log_msg& message) override;
  /// Adds a line that has its own format, and its newline.
  void append(std::string line);
  /// Waits up to a second for the lines to be written; less if the stream was stuck already.
  void flush() override;

  void set_pattern(const std::string& pattern) override;
  void set_formatter(std::unique_ptr<spdlog::formatter> formatter) override;

 private:
  using Steady = std::chrono::steady_clock;

  explicit BufferedLog(int descriptor);

  // These three need the lock.
  std::string format(const spdlog::details::log_msg& message);
  void push(std::string line);
  [[nodiscard]] bool is_idle() const { return lines_.empty() && !writing_; }

  [[noreturn]] void write_lines();

  const int descriptor_;
  const bool coloured_;
  std::mutex mutex_;
  std::condition_variable has_lines_;
  std::condition_variable idle_;
  std::unique_ptr<spdlog::formatter> formatter_;
  std::deque<std::string> lines_;
  std::size_t bytes_ = 0;
  std::size_t dropped_ = 0;
  bool writing_ = false;
  Steady::time_point writing_since_;
};

/// Has spdlog's default logger write to standard output through a `BufferedLog`, unless the program
/// has chosen a logger or a sink of its own.
void buffer_stock_log();

}  // namespace muster::actors
