// Preloaded into a server, this library sets its wall clock off by the seconds in the file
// $CLOCK_SHIM_FILE, which clock.py may change at any time. The monotonic clock is left alone.

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>

namespace {

// A deadline before 2001 is one of the monotonic clock, which counts from the machine's start.
constexpr std::time_t earliest_wall_time = 1'000'000'000;

/// It allocates nothing, since the allocator reads the clock.
std::int64_t offset() {
  static const auto* const shared = [] {
    const char* path = std::getenv("CLOCK_SHIM_FILE");
    const int file = path != nullptr ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    const void* mapped = mmap(nullptr, sizeof(std::int64_t), PROT_READ, MAP_SHARED, file, 0);
    if (mapped == MAP_FAILED) {
      std::perror("clock shim: CLOCK_SHIM_FILE");
      std::abort();
    }
    close(file);
    return static_cast<const std::atomic<std::int64_t>*>(mapped);
  }();
  return shared->load();
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" int clock_gettime(clockid_t clock, timespec* now) noexcept {
  if (syscall(SYS_clock_gettime, clock, now) != 0) return -1;
  if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE) now->tv_sec += offset();
  return 0;
}

extern "C" int gettimeofday(timeval* now, void* /*zone*/) noexcept {
  timespec exact{};
  if (clock_gettime(CLOCK_REALTIME, &exact) != 0) return -1;
  *now = {exact.tv_sec, exact.tv_nsec / 1000};
  return 0;
}

/// The kernel knows nothing of the offset, so it is taken out of deadlines again.
extern "C" int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                      const timespec* deadline) {
  if (deadline->tv_sec < earliest_wall_time) {
    return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, deadline);
  }
  const timespec real{deadline->tv_sec - offset(), deadline->tv_nsec};
  return pthread_cond_clockwait(condition, mutex, CLOCK_REALTIME, &real);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
