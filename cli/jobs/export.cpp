// `muster export`. It scans in the order of adding. A scan by status could miss a job that became
// ready meanwhile, and would put a key's jobs out of order.

#include <fmt/core.h>

#include <map>

#include "cli/actors/export_actors.hpp"
#include "cli/connect.hpp"
#include "cli/jobs/export_format.hpp"
#include "cli/output/json.hpp"
#include "cli/output/progress.hpp"
#include "cli/output/terminal.hpp"
#include "cli/scan.hpp"
#include "protocol/json/json.hpp"
#include "protocol/operations/new_job.hpp"
#include "protocol/operations/queues.hpp"
#include "runtime/model/glob.hpp"

namespace muster::cli {
namespace {

std::string export_line(const runtime::JobInfo& job,
                        const std::vector<protocol::OptionValue>& options) {
  std::string line =
      fmt::format(R"({{"id":"{}","queue":{},"status":"{}","created":"{}")", to_string(job.id),
                  exact_json(job.queue), name(job.status), runtime::format_time(job.created));
  const auto add_options = [&](bool with_field) {
    for (const protocol::OptionValue& option : options) {
      if (option.has_field != with_field) continue;
      const bool is_flag = !option.has_field && option.text == "true";
      line += fmt::format(",{}:{}", json_string(option.label),
                          option.is_number || is_flag ? option.text : exact_json(option.text));
    }
  };
  add_options(true);
  if (!job.error.empty()) line += ",\"error\":" + exact_json(job.error);
  add_options(false);
  // A control character would take six bytes as text.
  const bool is_text = job.body.find('\0') == std::string::npos && is_utf8(job.body);
  return line + fmt::format(",\"encoding\":\"{}\",\"body\":{}}}\n", is_text ? "text" : "base64",
                            json_string(is_text ? job.body : protocol::encode_base64(job.body)));
}

class Exporter {
 public:
  explicit Exporter(const Export& request) : request_(request), client_(connect(request.client)) {}

  void write_all() {
    const Counts counts = count_queues();
    actors_.write_all();
    ProgressBar progress{"exporting", request_.selection.filter.empty() ? counts.wanted_jobs : 0};
    if (goes_by_queue(counts)) {
      for (const std::string& queue : counts.queues)
        write_jobs({.queue = queue, .in_order = true}, progress);
    } else {
      write_jobs({}, progress);
    }
    if (jobs_ == 0 && actors_.written() == 0) complain("there are no such jobs");
    if (in_tasks_ > 0) {
      complain(fmt::format(
          "the steps and parents of {} are left out, so a task that is imported starts afresh",
          runtime::counted(in_tasks_, "job", "jobs")));
    }
    actors_.finish();
  }

 private:
  struct Counts {
    std::set<std::string> queues;  ///< Those that are wanted, and have jobs of a wanted status.
    std::uint64_t wanted_jobs = 0;
    std::uint64_t other_jobs = 0;
    bool is_whole = false;  ///< It has seen every queue, and not only those that are named.
  };

  [[nodiscard]] bool wants(const std::string& queue) const {
    return request_.queues.empty() ||
           std::ranges::any_of(request_.queues, [&](const std::string& glob) {
             return glob == queue || runtime::matches_glob(glob, queue);
           });
  }

  /// Also refuses a queue that does not exist, so that a misspelt name gives no empty export.
  Counts count_queues() {
    Counts counts;
    std::set<std::string> missing;
    for (const std::string& queue : request_.queues) {
      if (!runtime::is_glob(queue)) missing.insert(queue);
    }
    const auto count = [&](const runtime::QueueInfo& queue) {
      const std::uint64_t jobs = count_jobs(queue, request_.selection);
      missing.erase(queue.name);
      if (!wants(queue.name)) {
        counts.other_jobs += jobs;
        return;
      }
      actors_.note(queue);
      if (jobs > 0 && counts.queues.insert(queue.name).second) counts.wanted_jobs += jobs;
    };
    if (request_.queues.empty() || std::ranges::any_of(request_.queues, runtime::is_glob)) {
      scan_pages(client_, protocol::list_queues, {.with_details = true}, [&](const auto& page) {
        std::ranges::for_each(page.queues, count);
        return true;
      });
      counts.is_whole = true;
    } else {
      for (const std::string& name : request_.queues) {
        if (const auto queue = client_.call(protocol::get_queue, {name})) count(*queue);
      }
    }
    if (missing.empty()) return counts;
    throw Failure{"there is no queue '" + runtime::printable(*missing.begin()) + "'"};
  }

  /// If most jobs are wanted, one scan of them all is quicker. It is also the only way to get them
  /// in order out of a cluster that is below feature level 3.
  bool goes_by_queue(const Counts& counts) {
    if (counts.queues.empty()) return true;
    if (counts.is_whole && counts.wanted_jobs > counts.other_jobs) return false;
    const runtime::ScanJobs trial{.count = 1, .queue = *counts.queues.begin(), .in_order = true};
    return static_cast<bool>(client_.try_call(protocol::list_jobs, {trial}));
  }

  void write_jobs(const runtime::ScanJobs& scan, ProgressBar& progress) {
    const protocol::ListJobs list{scan, request_.selection, protocol::JobDetail::all};
    scan_pages(client_, protocol::list_jobs, list, [&](const protocol::JobListing& page) {
      const auto now = std::chrono::floor<runtime::Millis>(std::chrono::system_clock::now());
      std::string lines;
      for (const protocol::JobReport& report : page.jobs) {
        const runtime::JobInfo& job = report.job;
        if (!wants(job.queue)) continue;
        const auto window = [&] { return dedup_window(job.queue); };
        lines += export_line(job, remaining_options(report, now, window));
        ++jobs_;
        actors_.note(job);
        if (job.steps > 0 || job.parent) ++in_tasks_;
      }
      print(lines);
      progress.show(jobs_);
      return true;
    });
  }

  runtime::Millis dedup_window(const std::string& queue) {
    std::optional<runtime::Millis>& window = dedup_windows_[queue];
    if (!window) window = client_.call(protocol::get_queue_settings, {queue}).settings.dedup_window;
    return window.value_or(runtime::defaults::dedup_window);
  }

  const Export& request_;
  client::Client client_;
  ActorExport actors_{client_, request_.selection};
  std::map<std::string, std::optional<runtime::Millis>> dedup_windows_;
  std::uint64_t jobs_ = 0;
  std::uint64_t in_tasks_ = 0;
};

}  // namespace

int run(const Export& request) {
  Exporter{request}.write_all();
  return exit_success;
}

}  // namespace muster::cli
