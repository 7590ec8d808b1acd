#include "cli/top/survey.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/jobs/scan.hpp"
#include "cli/output/report.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

using runtime::printable;

// Reasons come from a sample, so that a survey costs the same however many jobs have failed.
constexpr std::size_t sampled_queues = 5;
constexpr std::size_t sampled_jobs = 200;

std::string shown_name(const Answer& queue) {
  return printable(queue.field("name").text(), runtime::limits::name_bytes);
}

/// One line of an error. A command's is the end of its standard error, where the last says why.
std::string gist(std::string_view error) {
  const std::size_t lines_start = error.find(": ") + 2;
  const bool of_command = error.starts_with("exit code ") || error.starts_with("signal ");
  if (!of_command || error.find('\n') == error.npos)
    return printable(error.substr(0, error.find('\n')));
  return printable(error.substr(0, lines_start)) + printable(error.substr(error.rfind('\n') + 1));
}

std::string without_numbers(std::string text) {
  std::erase_if(text, [](char letter) { return letter >= '0' && letter <= '9'; });
  return text;
}

void find_restarts(const nlohmann::json& entry, std::vector<Survey::Restarts>& found) {
  if (const std::int64_t count = entry.at("restarts"); count > 0) {
    const nlohmann::json& exit = entry.at("last_exit");
    found.push_back({printable(entry.at("path").get<std::string>()), count,
                     exit.is_string() ? printable(exit.get<std::string>()) : ""});
  }
  for (const nlohmann::json& child : entry.at("children")) find_restarts(child, found);
}

}  // namespace

Survey Surveyor::survey() {
  Survey survey;
  for (const auto part :
       {&Surveyor::read_nodes, &Surveyor::read_queues, &Surveyor::read_restarts}) {
    try {
      (this->*part)(survey);
    } catch (const std::exception& failure) {
      const std::string_view cause = failure.what();
      if (survey.problem.empty()) survey.problem = printable(cause.substr(0, cause.find('\n')));
    }
  }
  survey.taken = std::chrono::steady_clock::now();
  return survey;
}

void Surveyor::read_queues(Survey& survey) {
  const auto now = std::chrono::steady_clock::now();
  const std::vector<Answer> queues = scan_queues(client_);
  std::map<std::string, Counters> counters;
  for (const Answer& queue : queues) {
    const auto number = [&](const char* name) { return queue.field(name).number(); };
    Survey::Queue row{shown_name(queue),        number("ready"),   number("running"),
                      number("scheduled"),      number("waiting"), number("dead"),
                      number("oldest-ready-ms")};
    row.paused = queue.field("pause").text() != "none";
    const std::string& name = queue.field("name").text();
    const Counters& count = counters[name] = {number("jobs-in"), number("jobs-out")};
    if (counted_) {
      // A queue that was forgotten and made again counts from zero.
      const Counters before = counters_[name].in <= count.in ? counters_[name] : Counters{};
      const double seconds = std::chrono::duration<double>{now - *counted_}.count();
      row.in = static_cast<double>(count.in - before.in) / seconds;
      row.out = static_cast<double>(std::max<std::int64_t>(count.out - before.out, 0)) / seconds;
    }
    survey.queues.push_back(std::move(row));
  }
  counters_ = std::move(counters);
  counted_ = now;

  for (const char* status : {"dead", "scheduled", "waiting"}) read_reasons(survey, queues, status);
  std::ranges::stable_sort(survey.reasons, std::greater{}, &Survey::Reason::jobs);
}

void Surveyor::read_reasons(Survey& survey, const std::vector<Answer>& queues, const char* status) {
  std::multimap<std::int64_t, const Answer*, std::greater<>> worst;
  for (const Answer& queue : queues) {
    if (const auto jobs = queue.field(status).number(); jobs > 0) worst.emplace(jobs, &queue);
    if (worst.size() > sampled_queues) worst.erase(std::prev(worst.end()));
  }
  for (const auto& [jobs, queue] : worst) {
    const Words filters{"QUEUE", queue->field("name").text(), "STATUS", status, "REPLY", "brief"};
    std::map<std::string, Survey::Reason> kinds;
    for (const Answer& job : scan(client_, "JSCAN", filters, "id", sampled_jobs)) {
      const std::string error = gist(job.field("error").text());
      const std::string& state = job.field("status").text();
      // A task that sleeps or awaits keeps the error of an attempt that is long past.
      if (state == "waiting" ? job.field("parked").number() == 0 : state != "dead" && error.empty())
        continue;
      Survey::Reason& reason = kinds[without_numbers(error)];
      reason = {shown_name(*queue),
                state == "dead"      ? "dead"
                : state == "waiting" ? "parked"
                                     : "retrying",
                error, reason.jobs + 1, jobs > std::int64_t{sampled_jobs}};
    }
    for (auto& kind : kinds) survey.reasons.push_back(std::move(kind.second));
  }
}

void Surveyor::read_nodes(Survey& survey) {
  const Answer status = client_.read({"CLUSTER", "STATUS"});
  survey.server = printable(to_string(client_.connection().address()));
  survey.nodes = members_text(status);
  survey.cluster_json = json_ascii(status.text());
}

void Surveyor::read_restarts(Survey& survey) {
  for (const auto& node : nlohmann::json::parse(client_.read({"TREE"}).text()))
    find_restarts(node, survey.restarts);
  std::ranges::stable_sort(survey.restarts, std::greater{}, &Survey::Restarts::count);
}

}  // namespace muster::cli
