#include "cli/jobs/bulk.hpp"

#include <unistd.h>

#include <future>

#include "cli/output/progress.hpp"
#include "cli/output/terminal.hpp"
#include "cli/scan.hpp"
#include "protocol/operations/queues.hpp"

namespace muster::cli {

std::uint64_t await_bulk(const ClientOptions& options, const char* label,
                         const protocol::JobsOfQueue& jobs,
                         const std::function<std::uint64_t(const client::Wait&)>& act) {
  const client::Wait wait{std::chrono::hours{24}};
  if (!can_draw_on(STDERR_FILENO)) return act(wait);

  // The server is silent until it has been through them all, so a second connection watches how
  // many are left.
  auto watcher = connect(options);
  const auto count_left = [&] {
    const auto queue = watcher.call(protocol::get_queue, {jobs.queue});
    return queue ? count_jobs(*queue, jobs.selection) : 0;
  };
  const std::uint64_t at_first = count_left();
  const std::uint64_t most = std::min(at_first, jobs.count.value_or(UINT32_MAX));
  ProgressBar progress{label, jobs.selection.filter.empty() ? most : 0};
  auto outcome = std::async(std::launch::async, act, wait);
  try {
    while (outcome.wait_for(std::chrono::milliseconds{200}) != std::future_status::ready)
      progress.show(std::min(most, at_first - std::min(at_first, count_left())));
  } catch (const Failure&) {
    // Whatever is wrong, the outcome says it better.
  }
  return outcome.get();
}

}  // namespace muster::cli
