#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstddef>
#include <exception>

#include "cli/commands.hpp"
#include "cli/failure.hpp"
#include "cli/output/terminal.hpp"
#include "cli/queues/stray_globs.hpp"

/// jemalloc's settings. By default each thread has an arena, which keeps what a burst has freed for
/// ten seconds; that is nearly half of a busy node's memory.
extern "C" {
const char* malloc_conf = "narenas:1,dirty_decay_ms:1000,oversize_threshold:0";
/// Null under a sanitizer, which has its own allocator.
[[gnu::weak]] int mallctl(const char* name, void* old, std::size_t* old_size, void* value,
                          std::size_t size);
}

namespace {

/// A closed standard stream would lend its number to the next socket or data file, which would then
/// be printed into. Writing to the stand-in fails, as it would have.
void reserve_standard_streams() {
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

/// Free memory goes back at once only in pieces of this size, and not already of 8 MiB: a flush's
/// large buffers would be faulted in each time. jemalloc 5.3 ignores that option for its first
/// arena.
void keep_large_buffers() {
  std::size_t bytes = 48 << 20;
  if (mallctl != nullptr)
    mallctl("arena.0.oversize_threshold", nullptr, nullptr, &bytes, sizeof bytes);
}

}  // namespace

int main(int argc, char** argv) {
  using namespace muster::cli;

  reserve_standard_streams();
  // A peer that has gone is an error to report, and no reason to die.
  std::signal(SIGPIPE, SIG_IGN);
  try {
    const auto invocation = parse_arguments({argv + 1, argv + argc});
    if (!invocation) return exit_success;
    if (std::holds_alternative<Serve>(*invocation)) keep_large_buffers();
    refuse_stray_globs(*invocation);
    return std::visit([](const auto& command) { return run(command); }, *invocation);
  } catch (const UsageError& error) {
    complain(error.what());
    return exit_usage;
  } catch (const Suspended& reason) {
    complain(reason.what());
    return exit_suspended;
  } catch (const std::exception& error) {
    complain(error.what());
    return exit_failure;
  }
}
