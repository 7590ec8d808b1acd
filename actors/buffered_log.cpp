#include "actors/buffered_log.hpp"

#include <poll.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <thread>
#include <utility>

#include "runtime/model/text.hpp"

namespace muster::actors {
namespace {

constexpr std::chrono::seconds flush_patience{1};
/// An error may be the last words before a crash, so its thread gives it a moment to get out.
constexpr std::chrono::milliseconds error_patience{50};

/// What the stream refuses is lost: there is nowhere to say so.
void write_whole_line(int descriptor, std::string_view line) {
  while (!line.empty()) {
    const ssize_t size = write(descriptor, line.data(), line.size());
    if (size >= 0) {
      line.remove_prefix(size);
    } else if (errno == EAGAIN) {
      pollfd room{descriptor, POLLOUT};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return;
    }
  }
}

}  // namespace

BufferedLog::BufferedLog(int descriptor)
    : descriptor_(descriptor),
      coloured_(isatty(descriptor) == 1 && spdlog::details::os::is_color_terminal()),
      formatter_(std::make_unique<spdlog::pattern_formatter>()) {}

std::shared_ptr<BufferedLog> BufferedLog::open(int descriptor) {
  std::shared_ptr<BufferedLog> log{new BufferedLog{descriptor}};
  // The thread inherits this mask, and so takes no signal that is meant for the program.
  sigset_t all{};
  sigset_t usual{};
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &usual);
  std::thread{[log] { log->write_lines(); }}.detach();
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
  on_exit([](int, void* open) { static_cast<BufferedLog*>(open)->flush(); }, log.get());
  return log;
}

void BufferedLog::log(const spdlog::details::log_msg& message) {
  std::unique_lock lock{mutex_};
  const bool keeps_up = is_idle();
  push(format(message));
  if (keeps_up && message.level >= spdlog::level::err)
    idle_.wait_for(lock, error_patience, [this] { return is_idle(); });
}

void BufferedLog::append(std::string line) {
  const std::lock_guard lock{mutex_};
  push(std::move(line));
}

void BufferedLog::flush() {
  std::unique_lock lock{mutex_};
  const Steady::time_point since = writing_ ? writing_since_ : Steady::now();
  idle_.wait_until(lock, since + flush_patience, [this] { return is_idle(); });
}

void BufferedLog::set_pattern(const std::string& pattern) {
  set_formatter(std::make_unique<spdlog::pattern_formatter>(pattern));
}

void BufferedLog::set_formatter(std::unique_ptr<spdlog::formatter> formatter) {
  const std::lock_guard lock{mutex_};
  formatter_ = std::move(formatter);
}

std::string BufferedLog::format(const spdlog::details::log_msg& message) {
  constexpr std::array colours{"\033[37m",   "\033[36m",   "\033[32m", "\033[1;33m",
                               "\033[1;31m", "\033[1;41m", ""};
  spdlog::memory_buf_t text;
  formatter_->format(message, text);
  std::string line{text.data(), text.size()};
  if (coloured_ && message.color_range_start < message.color_range_end) {
    line.insert(message.color_range_end, "\033[m");
    line.insert(message.color_range_start, colours.at(message.level));
  }
  return line;
}

void BufferedLog::push(std::string line) {
  bytes_ += line.size();
  lines_.push_back(std::move(line));
  for (; bytes_ > buffer_bytes && lines_.size() > 1; ++dropped_) {
    bytes_ -= lines_.front().size();
    lines_.pop_front();
  }
  has_lines_.notify_one();
}

void BufferedLog::write_lines() {
  for (std::unique_lock lock{mutex_};;) {
    has_lines_.wait(lock, [this] { return !lines_.empty(); });
    std::string line = std::move(lines_.front());
    lines_.pop_front();
    bytes_ -= line.size();
    if (dropped_ > 0) {
      const std::string notice = "the log was not read in time, and has lost " +
                                 runtime::counted(std::exchange(dropped_, 0), "line", "lines");
      line.insert(0, format({"", spdlog::level::warn, notice}));
    }
    writing_ = true;
    writing_since_ = Steady::now();
    lock.unlock();
    write_whole_line(descriptor_, line);
    lock.lock();
    writing_ = false;
    if (lines_.empty()) idle_.notify_all();
  }
}

void buffer_stock_log() {
  // It is kept because another thread may be logging to it just now.
  [[maybe_unused]] static const std::shared_ptr<spdlog::logger> replaced = [] {
    auto stock = spdlog::default_logger();
    if (!stock || !stock->name().empty() || stock->sinks().size() != 1 ||
        !std::dynamic_pointer_cast<spdlog::sinks::stdout_color_sink_mt>(stock->sinks().front())) {
      return stock;
    }
    const auto sink = BufferedLog::open(STDOUT_FILENO);
    // Only a logger that is being registered is told what `spdlog::set_pattern` has set.
    const auto registered = std::make_shared<spdlog::logger>("muster-buffered-log", sink);
    spdlog::initialize_logger(registered);
    spdlog::drop(registered->name());
    auto buffered = stock->clone("");
    buffered->sinks() = {sink};
    spdlog::set_default_logger(std::move(buffered));
    return stock;
  }();
}

}  // namespace muster::actors
