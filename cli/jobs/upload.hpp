#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "cli/connect.hpp"
#include "cli/jobs/job_file.hpp"
#include "cli/jobs/line_set.hpp"
#include "protocol/operations/jobs.hpp"

namespace muster::cli {

// What is in flight at once, and so the most that a broken connection leaves in doubt.
inline constexpr std::size_t upload_batch = 1'000;
inline constexpr std::size_t upload_batch_bytes = 4 << 20;

/// Sends a file's jobs, and keeps track of what became of each line.
class Upload {
 public:
  struct Hooks {
    std::function<protocol::AddJob(std::string_view line)> job;
    std::function<void(const runtime::JobId& id, std::size_t line)> on_added = [](auto&&...) {};
    std::function<void()> on_batch_end = [] {};
  };

  Upload(JobFile& file, const ClientOptions& options, Hooks hooks)
      : file_(file),
        client_(connect(options)),
        must_pick_server_(options.servers.size() > 1),
        hooks_(std::move(hooks)) {}

  /// Stops after the first batch with a fault, and throws a `Failure` that accounts for every line.
  void send_all();

  /// The lines that were skipped, since a job was added under the same ONCE name before.
  [[nodiscard]] const LineSet& present() const { return present_; }

 private:
  struct Place {
    std::size_t job;
    std::size_t line;
  };

  bool send_batch();
  void receive_batch();
  std::string account();

  JobFile& file_;
  client::Client client_;
  bool must_pick_server_;
  Hooks hooks_;
  std::size_t jobs_ = 0;
  std::size_t last_sent_line_ = 0;
  std::vector<Place> unanswered_;  ///< The next to be answered is last.
  LineSet added_, present_, doubtful_, refused_;
};

}  // namespace muster::cli
