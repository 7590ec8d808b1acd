// A handler, and not `signalfd`: that needs the signals blocked in every thread, and the program's
// threads are running already.

#include "api/stop_signals.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <mutex>

namespace muster::detail {
namespace {

constexpr std::array stop_signals{SIGINT, SIGTERM};

/// Catches the stop signals for as long as any of its kind lives.
class SignalCatcher {
 public:
  SignalCatcher() {
    const std::lock_guard lock{mutex};
    if (caught == nullptr) caught = new Latch;
    if (catchers++ > 0) return;
    latch().close();
    struct sigaction catching {};
    catching.sa_handler = on_signal;
    catching.sa_flags = SA_RESTART;
    for (std::size_t i = 0; i < stop_signals.size(); ++i)
      ::sigaction(stop_signals.at(i), &catching, &before.at(i));
  }

  SignalCatcher(const SignalCatcher&) = delete;
  SignalCatcher& operator=(const SignalCatcher&) = delete;

  ~SignalCatcher() {
    const std::lock_guard lock{mutex};
    if (--catchers > 0) return;
    for (std::size_t i = 0; i < stop_signals.size(); ++i)
      ::sigaction(stop_signals.at(i), &before.at(i), nullptr);
  }

  /// Opens at a signal.
  static const Latch& latch() { return *caught; }

 private:
  static void on_signal(int /*number*/) {
    const int interrupted = errno;
    latch().open();
    errno = interrupted;
  }

  /// Never destroyed, since a handler may still be running on another thread.
  static inline std::atomic<const Latch*> caught = nullptr;
  static inline std::mutex mutex;
  static inline int catchers = 0;
  static inline std::array<struct sigaction, stop_signals.size()> before{};
};

}  // namespace

Latch::Latch() : events_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!events_) throw std::system_error{supervisors::last_error(), "cannot make an eventfd"};
}

void Latch::open() const { ::eventfd_write(events_.get(), 1); }

void Latch::close() const {
  eventfd_t openings = 0;
  ::eventfd_read(events_.get(), &openings);
}

void await_stop_signal(const Latch& one, const Latch& other) {
  const SignalCatcher catcher;
  // The program may have blocked them in all its threads.
  sigset_t mask;
  ::pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  for (const int number : stop_signals) ::sigdelset(&mask, number);
  std::array<pollfd, 3> latches{{{SignalCatcher::latch().descriptor(), POLLIN},
                                 {one.descriptor(), POLLIN},
                                 {other.descriptor(), POLLIN}}};
  TEMP_FAILURE_RETRY(::ppoll(latches.data(), latches.size(), nullptr, &mask));
}

}  // namespace muster::detail
