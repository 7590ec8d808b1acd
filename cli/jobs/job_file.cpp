#include "cli/jobs/job_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/failure.hpp"
#include "cli/input/json_syntax.hpp"
#include "cli/output/progress.hpp"

namespace muster::cli {

JobFile::JobFile(const std::string& path, LineRules rules)
    : rules_(std::move(rules)), lines_(path, rules_.max_bytes, rules_.noun) {
  std::size_t last = 0;
  ProgressBar progress{"checking", lines_.keep(max_pipe_bytes), ProgressBar::Unit::bytes};
  while (const auto line = next()) {
    check(*line);
    last = line->number;
    ++jobs_;
    progress.advance(line->body.size() + 1);
  }
  last_job_line_ = last;
  lines_.rewind();
}

void JobFile::select(std::vector<bool> chosen) {
  jobs_ = std::ranges::count(chosen, true);
  chosen_ = std::move(chosen);
  passed_ = 0;
  lines_.rewind();
}

void JobFile::check(const Line& line) const {
  if (const auto fault = find_json_fault(line.body)) {
    const bool opens_list = jobs_ == 0 && line.body.starts_with('[');
    throw Failure{fmt::format("{}, line {}, column {}: {} (each line must be one JSON value{})",
                              lines_.name(), line.number, fault->column, fault->cause,
                              opens_list ? "; `jq -c '.[]'` makes such lines of an array" : "")};
  }
  try {
    if (rules_.check) rules_.check(line.body);
  } catch (const UsageError& fault) {
    throw Failure{fmt::format("{}, line {}: {}", lines_.name(), line.number, fault.what())};
  }
}

std::optional<JobFile::Line> JobFile::next() {
  while (lines_.number() < last_job_line_) {
    const auto body = lines_.next();
    if (!body) break;
    if (body->find_first_not_of(" \t") == body->npos) continue;
    if (passed_ >= chosen_.size() || chosen_[passed_++]) return Line{lines_.number(), *body};
  }
  return std::nullopt;
}

}  // namespace muster::cli
