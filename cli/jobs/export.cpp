// `muster export`. It scans in the order of adding. By status, a job that became ready meanwhile
// could be missed, and a key's jobs would lose their order.

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/jobs/scan.hpp"
#include "cli/jobs/selection.hpp"
#include "cli/output/progress.hpp"
#include "cli/output/report.hpp"
#include "cli/output/terminal.hpp"
#include "protocol/json/json.hpp"
#include "runtime/model/glob.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

using Json = nlohmann::ordered_json;

runtime::WallTime wall_now() {
  return std::chrono::floor<runtime::Millis>(std::chrono::system_clock::now());
}

runtime::WallTime created_at(const Answer& job) {
  const std::chrono::nanoseconds time{job.field("ctime").number()};
  return runtime::WallTime{std::chrono::floor<runtime::Micros>(time)};
}

bool has_finished(const Answer& job) { return !job.field("finished-at").is_null(); }

Json exact_name(const std::string& bytes) {
  return is_utf8(bytes) ? Json(bytes) : Json{{"base64", protocol::encode_base64(bytes)}};
}

/// From SHOW's `options`, such as "lease=30s,attempts=3".
void add_own_options(Json& line, std::string_view text) {
  while (!text.empty()) {
    const std::string_view option = text.substr(0, text.find(','));
    const std::string name{option.substr(0, option.find('='))};
    const std::string_view value = option.substr(option.find('=') + 1);
    const auto number = runtime::parse_number(value);
    line[name] = number ? Json(*number) : Json(value);
    text.remove_prefix(std::min(text.size(), option.size() + 1));
  }
}

/// A delay, a backoff and a TTL go on from where they are, and do not start again.
void add_timers(Json& line, const Answer& job) {
  if (has_finished(job)) return;
  const runtime::WallTime now = wall_now();
  const Answer& wait = job.field("next-requeue-within");
  const bool awaits_its_time = runtime::parse_time(line.value("at", "")) > now;
  if (job.field("status").text() == "scheduled" && !awaits_its_time && !wait.is_null())
    line["at"] = runtime::format_time(now + runtime::Millis{wait.number()});
  if (const std::int64_t left = job.field("ttl").number(); left >= 0)
    line["ttl"] = runtime::format_duration(std::chrono::seconds{std::max<std::int64_t>(left, 1)});
}

class Exporter {
 public:
  explicit Exporter(const Export& request) : request_(request), client_(request.client) {}

  void write_all() {
    const Survey survey = survey_queues();
    ProgressBar progress{"exporting", has_filters(request_.selection) ? 0 : survey.wanted_jobs};
    if (goes_by_queue(survey)) {
      for (const std::string& queue : survey.queues)
        write_jobs({"QUEUE", queue, "ORDERED"}, progress);
    } else {
      write_jobs({}, progress);
    }
    if (jobs_ == 0) complain("there are no such jobs");
    if (in_tasks_ > 0) {
      complain(fmt::format(
          "the steps and parents of {} are left out, so a task that is imported starts afresh",
          runtime::counted(in_tasks_, "job", "jobs")));
    }
  }

 private:
  struct Survey {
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

  /// Also refuses a queue that does not exist: a slip in its name must not pass for an export.
  Survey survey_queues() {
    Survey survey;
    std::set<std::string> missing;
    for (const std::string& queue : request_.queues) {
      if (!runtime::is_glob(queue)) missing.insert(queue);
    }
    const auto count = [&](const Answer& queue) {
      const std::string& name = queue.field("name").text();
      const std::uint64_t jobs = count_jobs(queue, request_.selection.statuses);
      missing.erase(name);
      if (!wants(name)) {
        survey.other_jobs += jobs;
      } else if (jobs > 0 && survey.queues.insert(name).second) {
        survey.wanted_jobs += jobs;
      }
    };
    if (request_.queues.empty() || std::ranges::any_of(request_.queues, runtime::is_glob)) {
      scan_pages(client_, "QSCAN", {"REPLY", "all"}, [&](const std::vector<Answer>& page) {
        std::ranges::for_each(page, count);
        return true;
      });
      survey.is_whole = true;
    } else {
      for (const std::string& name : request_.queues) {
        if (const Answer queue = client_.read({"QSTAT", name}); !queue.is_null()) count(queue);
      }
    }
    if (missing.empty()) return survey;
    throw Failure{"there is no queue '" + runtime::printable(*missing.begin()) + "'"};
  }

  /// If most jobs are wanted, one scan of them all is quicker. It is also the only way to get them
  /// in order out of a cluster that is below feature level 3.
  bool goes_by_queue(const Survey& survey) {
    if (survey.queues.empty()) return true;
    if (survey.is_whole && survey.wanted_jobs > survey.other_jobs) return false;
    return !client_.ask({"JSCAN", "COUNT", "1", "QUEUE", *survey.queues.begin(), "ORDERED"})
                .is_error();
  }

  void write_jobs(Words scan, ProgressBar& progress) {
    append(scan, {"REPLY", "all"});
    append(scan, filter_words(request_.selection));
    scan_pages(client_, "JSCAN", scan, [&](const std::vector<Answer>& page) {
      std::string lines;
      for (const Answer& job : page) {
        if (!wants(job.field("queue").text())) continue;
        lines += line_of(job).dump(-1, ' ', /*ensure_ascii=*/true) + '\n';
        ++jobs_;
        if (job.field("steps").number() > 0 || !job.field("parent").text().empty()) ++in_tasks_;
      }
      print(lines);
      progress.show(jobs_);
      return true;
    });
  }

  Json line_of(const Answer& job) {
    Json line{{"id", job.field("id").text()},
              {"queue", exact_name(job.field("queue").text())},
              {"status", job.field("status").text()},
              {"created", runtime::format_time(created_at(job))}};
    if (const auto priority = job.field("priority").number()) line["priority"] = priority;
    for (const char* name :
         {"key", "tenant", "needs", "unique", "dedup", "debounce", "traceparent", "error"}) {
      if (const std::string& value = job.field(name).text(); !value.empty())
        line[name] = exact_name(value);
    }
    // It holds the name no longer, and would keep the job that does from being imported.
    if (has_finished(job)) line.erase("unique");
    add_own_options(line, job.field("options").text());
    add_timers(line, job);
    if (line.contains("dedup")) drop_lapsed_dedup(line, job);
    const std::string& body = job.field("body").text();
    // A control character would take six bytes as text.
    const bool is_text = body.find('\0') == body.npos && is_utf8(body);
    line["encoding"] = is_text ? "text" : "base64";
    line["body"] = is_text ? body : protocol::encode_base64(body);
    return line;
  }

  /// A later job may have taken the name since, and only one of the two could then be imported.
  void drop_lapsed_dedup(Json& line, const Answer& job) {
    const std::string window = line.contains("dedup-for") ? line["dedup-for"].get<std::string>()
                                                          : dedup_window(job.field("queue").text());
    if (created_at(job) + read_duration("the dedup window", window) > wall_now()) return;
    line.erase("dedup");
    line.erase("dedup-for");
  }

  const std::string& dedup_window(const std::string& queue) {
    std::string& window = dedup_windows_[queue];
    if (window.empty()) window = client_.read({"QCONFIG", queue}).field("dedup-window").text();
    return window;
  }

  const Export& request_;
  Client client_;
  std::map<std::string, std::string> dedup_windows_;
  std::uint64_t jobs_ = 0;
  std::uint64_t in_tasks_ = 0;
};

}  // namespace

int run(const Export& request) {
  Exporter{request}.write_all();
  return exit_success;
}

}  // namespace muster::cli
