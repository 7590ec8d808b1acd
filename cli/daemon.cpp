#include "cli/daemon.hpp"

#include <poll.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/spdlog.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <exception>
#include <filesystem>
#include <system_error>

#include "actors/buffered_log.hpp"
#include "cli/output/json.hpp"
#include "runtime/model/text.hpp"
#include "supervisors/process/spawn.hpp"

namespace muster::cli {
namespace {

/// The message of a log line, as a JSON string.
class JsonMessage : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& entry, const std::tm&,
              spdlog::memory_buf_t& out) override {
    out.append(json_string({entry.payload.data(), entry.payload.size()}));
  }
  [[nodiscard]] std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<JsonMessage>();
  }
};

/// Null until the log has been started.
actors::BufferedLog* standard_error_log = nullptr;

/// The C++ library's own handler writes to standard error, and so would hang on a full pipe.
[[noreturn]] void log_and_abort() {
  std::string why = "a fault in the program";
  try {
    if (const auto thrown = std::current_exception()) std::rethrow_exception(thrown);
  } catch (const std::exception& error) {
    why = runtime::printable(error.what(), 2000);
  } catch (...) {
    why = "an exception of an unknown type";
  }
  spdlog::critical("aborting: {}", why);
  standard_error_log->flush();
  std::abort();
}

}  // namespace

void start_log(LogLevel level, bool json) {
  namespace levels = spdlog::level;
  constexpr std::array spdlog_levels{levels::trace, levels::debug, levels::info,
                                     levels::warn,  levels::err,   levels::off};
  auto format = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  format->add_flag<JsonMessage>('*').set_pattern(
      json ? R"({"time":"%Y-%m-%dT%T.%eZ","level":"%l","message":%*})"
           : "%Y-%m-%dT%T.%eZ %^%l%$ %v");

  const auto sink = actors::BufferedLog::open(STDERR_FILENO);
  auto log = std::make_shared<spdlog::logger>("muster", sink);
  log->set_formatter(std::move(format));
  log->set_level(spdlog_levels.at(static_cast<std::size_t>(level)));
  spdlog::set_default_logger(std::move(log));
  standard_error_log = sink.get();
  std::set_terminate(log_and_abort);
}

bool append_to_log(const std::string& line) {
  if (standard_error_log != nullptr) standard_error_log->append(line);
  return standard_error_log != nullptr;
}

void raise_open_file_limit(std::size_t wanted) {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::clamp<rlim_t>(wanted, limit.rlim_cur, limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
}

std::function<void()> process_restarter() {
  std::error_code unknown;
  std::string program = std::filesystem::read_symlink("/proc/self/exe", unknown);
  return [program = std::move(program), words = supervisors::own_argv()]() mutable {
    // Ports, connections and locks must go, as they would with an exit.
    if (close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) != 0) return;
    spdlog::warn("starting again");
    spdlog::default_logger()->flush();
    execv(program.c_str(), supervisors::pointers_to(words).data());
  };
}

StopSignals::StopSignals() : interruptions_(eventfd(0, EFD_CLOEXEC)) {
  sigset_t stops;
  sigemptyset(&stops);
  sigaddset(&stops, SIGTERM);
  sigaddset(&stops, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stops, nullptr);
  signals_ = supervisors::Descriptor{signalfd(-1, &stops, SFD_CLOEXEC)};
  if (!signals_ || !interruptions_) {
    throw std::system_error{errno, std::generic_category(), "cannot receive signals"};
  }
}

bool StopSignals::wait() {
  std::array<pollfd, 2> sources{{{interruptions_.get(), POLLIN}, {signals_.get(), POLLIN}}};
  TEMP_FAILURE_RETRY(poll(sources.data(), sources.size(), -1));
  eventfd_t interruptions = 0;
  if (sources[0].revents != 0 && eventfd_read(interruptions_.get(), &interruptions) == 0)
    return false;
  signalfd_siginfo signal{};
  if (read(signals_.get(), &signal, sizeof signal) <= 0) return false;
  const auto now = std::chrono::steady_clock::now();
  if (now < echo_until_ && signal.ssi_pid != last_sender_) return wait();
  last_sender_ = signal.ssi_pid;
  echo_until_ = now + std::chrono::milliseconds{500};
  return true;
}

void StopSignals::interrupt() { eventfd_write(interruptions_.get(), 1); }

OnHangUp::OnHangUp(std::function<void()> action) {
  sigset_t hang_up;
  sigemptyset(&hang_up);
  sigaddset(&hang_up, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &hang_up, nullptr);
  listener_ = std::jthread{[hang_up, action = std::move(action)](const std::stop_token& stop) {
    for (int number = 0; sigwait(&hang_up, &number) == 0 && !stop.stop_requested();) action();
  }};
}

OnHangUp::~OnHangUp() {
  listener_.request_stop();
  pthread_kill(listener_.native_handle(), SIGHUP);
}

}  // namespace muster::cli
