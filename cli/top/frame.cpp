#include "cli/top/frame.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "cli/output/json.hpp"
#include "cli/queues/performance.hpp"

namespace muster::cli {
namespace {

using ScreenRows = std::vector<Screen::Row>;
using QueueRow = Survey::Queue;
using runtime::Status;

std::string count_cell(double count) {
  if (count < 1e6) return fmt::format("{:.0f}", count);
  return count < 1e9 ? fmt::format("{:.1f}M", count / 1e6) : fmt::format("{:.1f}G", count / 1e9);
}

std::string rate_cell(double rate) {
  return rate < 0 ? "-" : rate > 0 && rate < 10 ? fmt::format("{:.1f}", rate) : count_cell(rate);
}

std::string age_cell(double millis) {
  if (millis <= 0) return "-";
  const std::chrono::seconds age{static_cast<std::int64_t>(millis / 1000)};
  return age.count() < 360'000 ? rough_duration(age) : fmt::format("{}d", age.count() / 86'400);
}

std::string run_time_cell(double millis) {
  if (millis < 0 || millis >= 60'000) return age_cell(millis);
  return rough_millis(runtime::Millis{static_cast<std::int64_t>(millis)});
}

template <std::optional<runtime::Millis> protocol::Performance::*percentile>
double run_time(const QueueRow& queue) {
  const auto time = queue.ranked ? queue.ranked->lately.*percentile : std::nullopt;
  return time ? static_cast<double>(time->count()) : -1;
}

template <Status status>
double jobs_with(const QueueRow& queue) {
  return static_cast<double>(queue.counts[status]);
}

struct QueueColumn {
  char key;
  const char* title;
  double (*value)(const QueueRow&);
  std::string (*cell)(double);
};

constexpr std::size_t figure_columns = 8;
constexpr auto queue_columns = std::to_array<QueueColumn>({
    {'r', "READY", jobs_with<Status::ready>, count_cell},
    {'u', "RUN", jobs_with<Status::running>, count_cell},
    {'s', "SCHED", jobs_with<Status::scheduled>, count_cell},
    {'w', "WAIT", jobs_with<Status::waiting>, count_cell},
    {'d', "DEAD", jobs_with<Status::dead>, count_cell},
    {'i', "IN/S", [](const QueueRow& queue) { return queue.in.value_or(-1); }, rate_cell},
    {'o', "OUT/S", [](const QueueRow& queue) { return queue.out.value_or(-1); }, rate_cell},
    {'a', "AGE",
     [](const QueueRow& queue) { return static_cast<double>(queue.oldest_ready.count()); },
     age_cell},
    {'k', "WORKERS",
     [](const QueueRow& queue) {
       return queue.ranked ? static_cast<double>(queue.ranked->workers) : -1;
     },
     [](double workers) { return workers < 0 ? "-" : count_cell(workers); }},
    {'f', "FAIL%",
     [](const QueueRow& queue) {
       return queue.ranked ? failure_percent(queue.ranked->lately).value_or(-1) : -1;
     },
     rate_cell},
    {'p', "P95", run_time<&protocol::Performance::run_p95>, run_time_cell},
    {'m', "P50", run_time<&protocol::Performance::run_p50>, run_time_cell},
});
/// The others are shown as far as the names leave room.
constexpr std::size_t essential_columns = 8;

std::string shortened(const std::string& text, std::size_t columns) {
  if (fit(text, columns).size() == text.size()) return text;
  return std::string{fit(text, columns - 1)} + "~";
}

/// A heading and its rows. If it has more than `room` lines, the last says how many are left out.
void add_section(ScreenRows& lines, std::string_view table, std::size_t rows, std::size_t room) {
  if (rows == 0 || room < 2) return;
  const std::size_t shown = rows < room ? rows : std::max<std::size_t>(room - 2, 1);
  lines.emplace_back();
  for (std::size_t row = 0; row <= shown; ++row) {
    const std::size_t end = table.find('\n');
    lines.push_back({std::string{table.substr(0, end)}, row == 0});
    table.remove_prefix(end + 1);
  }
  if (shown < rows && room > 2) lines.push_back({fmt::format("and {} more", rows - shown)});
}

/// A table of the first `rows` queues, with a star at the column of `order`.
std::string queues_table(const Survey& survey, char order, std::size_t rows, std::size_t columns) {
  constexpr std::size_t figures = essential_columns * figure_columns;
  constexpr std::string_view paused = " (paused)";
  rows = std::min(rows, survey.queues.size());
  std::size_t names = 12;
  for (std::size_t row = 0; row < rows; ++row) {
    const QueueRow& queue = survey.queues[row];
    names = std::max(names, queue.name.size() + (queue.paused ? paused.size() : 0));
  }
  names = std::min(names, std::max(columns, figures + 13) - figures - 1);
  const std::size_t fitting = (columns - std::min(columns, names + 1)) / figure_columns;
  const std::span shown{queue_columns.data(),
                        std::clamp(fitting, essential_columns, queue_columns.size())};

  std::string text = fmt::format("{:<{}}", order == 'n' ? "*QUEUE" : "QUEUE", names);
  for (const QueueColumn& column : shown) {
    const std::string mark = column.key == order ? "*" : "";
    text += fmt::format("{:>{}}", mark + column.title, figure_columns);
  }
  for (std::size_t row = 0; row < rows; ++row) {
    const QueueRow& queue = survey.queues[row];
    const std::string note{queue.paused ? paused : ""};
    text += fmt::format("\n{:<{}}", shortened(queue.name, names - note.size()) + note, names);
    for (const QueueColumn& column : shown)
      text += fmt::format("{:>{}}", column.cell(column.value(queue)), figure_columns);
  }
  return text + '\n';
}

std::string reasons_table(const Survey& survey, std::size_t columns) {
  Table table;
  table.add({"FAILING", "JOBS", "STATE", "REASON"});
  for (const Survey::Reason& reason : survey.reasons) {
    table.add({shortened(reason.queue, columns / 4 + 1),
               fmt::format("{}{}", reason.jobs, reason.at_least ? "+" : ""), reason.status,
               reason.error});
  }
  return table.render();
}

std::string restarts_table(const Survey& survey, std::size_t columns) {
  Table table;
  table.add({"RESTARTED", "TIMES", "LAST EXIT"});
  for (const Survey::Restarts& actor : survey.restarts)
    table.add(
        {shortened(actor.path, columns / 2 + 1), std::to_string(actor.count), actor.last_exit});
  return table.render();
}

std::string totals_line(const Survey& survey) {
  runtime::StatusCounts all;
  for (const QueueRow& queue : survey.queues) all += queue.counts;
  return fmt::format("{}  queues {}  ready {}  running {}  dead {}", survey.server,
                     survey.queues.size(), all[Status::ready], all[Status::running],
                     all[Status::dead]);
}

template <class Item, class Write>
std::string json_array(const std::vector<Item>& items, Write write) {
  std::string text;
  for (const Item& item : items) text.append(text.empty() ? "" : ",").append(write(item));
  return '[' + text + ']';
}

}  // namespace

bool sort_queues(Survey& survey, char key) {
  const auto* column = std::ranges::find(queue_columns, key, &QueueColumn::key);
  if (column == queue_columns.end() && key != 'n') return false;
  std::ranges::sort(survey.queues, {}, &QueueRow::name);
  if (key != 'n') std::ranges::stable_sort(survey.queues, std::greater{}, column->value);
  return true;
}

std::vector<Screen::Row> survey_lines(const Survey& survey, char order, ScreenSize size) {
  ScreenRows lines;
  if (!survey.problem.empty()) lines.push_back({"! " + survey.problem});
  if (survey.problem.empty() || !survey.queues.empty()) lines.push_back({totals_line(survey)});

  // The queues keep at least a third of the screen, and what they do not need goes to the others.
  const std::size_t free = size.rows - std::min(size.rows, lines.size());
  const std::size_t for_queues = std::min(survey.queues.size() + 2, free / 3);
  const std::size_t nodes = std::max<std::size_t>(std::ranges::count(survey.nodes, '\n'), 1) - 1;
  std::size_t sections = 1 + !survey.reasons.empty() + !survey.restarts.empty();
  ScreenRows below;
  const auto add_below = [&](std::string_view table, std::size_t rows) {
    if (rows == 0) return;
    const std::size_t left = free - for_queues - below.size();
    const std::size_t share = std::min(left, std::max<std::size_t>(left / sections--, 3));
    if (share > 0) add_section(below, table, rows, share - 1);
  };
  add_below(reasons_table(survey, size.columns), survey.reasons.size());
  add_below(survey.nodes, nodes);
  add_below(restarts_table(survey, size.columns), survey.restarts.size());

  const std::size_t room = free - std::min(free, below.size() + 1);
  add_section(lines, queues_table(survey, order, room, size.columns), survey.queues.size(), room);
  lines.insert(lines.end(), below.begin(), below.end());
  return lines;
}

std::string survey_json(const Survey& survey) {
  const auto queue = [](const QueueRow& row) {
    return fmt::format(
        R"({{"name":{},"ready":{},"running":{},"scheduled":{},"waiting":{},"dead":{},)"
        R"("in":{:.1f},"out":{:.1f},"oldest-ready-ms":{},"paused":{},{}}})",
        json_string(row.name), row.counts[Status::ready], row.counts[Status::running],
        row.counts[Status::scheduled], row.counts[Status::waiting], row.counts[Status::dead],
        row.in.value_or(0), row.out.value_or(0), row.oldest_ready.count(), row.paused,
        performance_members(row.ranked));
  };
  const auto reason = [](const Survey::Reason& row) {
    return fmt::format(R"({{"queue":{},"state":"{}","jobs":{},"at-least":{},"error":{}}})",
                       json_string(row.queue), row.status, row.jobs, row.at_least,
                       json_string(row.error));
  };
  const auto actor = [](const Survey::Restarts& row) {
    return fmt::format(R"({{"path":{},"restarts":{},"last_exit":{}}})", json_string(row.path),
                       row.count, json_string(row.last_exit));
  };
  return fmt::format(R"({{"queues":{},"reasons":{},"cluster":{},"restarts":{}}})",
                     json_array(survey.queues, queue), json_array(survey.reasons, reason),
                     survey.cluster_json, json_array(survey.restarts, actor));
}

}  // namespace muster::cli
