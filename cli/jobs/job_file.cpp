#include "cli/jobs/job_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/failure.hpp"
#include "cli/input/json_syntax.hpp"
#include "cli/output/progress.hpp"

namespace muster::cli {
namespace {

/// A byte order mark and a line ending.
constexpr std::size_t line_margin = 5;

bool ends_line(char byte) { return byte == '\n' || byte == '\r'; }

}  // namespace

JobFile::JobFile(const std::string& path, LineRules rules)
    : input_(path), rules_(std::move(rules)) {
  if (!input_.can_rewind()) buffer_ = input_.read_all(max_pipe_bytes);
  read_more();
  if (const auto encoding = wide_encoding(buffer_)) {
    throw Failure{fmt::format("{} is in {}; save it as UTF-8", input_.name(), *encoding)};
  }
  std::size_t last = 0;
  ProgressBar progress{"checking", input_.can_rewind() ? input_.size() : buffer_.size(),
                       ProgressBar::Unit::bytes};
  while (const auto line = next()) {
    check(*line);
    last = line->number;
    ++jobs_;
    progress.advance(line->body.size() + 1);
  }

  last_job_line_ = last;
  line_ = 0;
  taken_ = 0;
  if (input_.can_rewind()) {
    input_.rewind();
    buffer_.clear();
  }
}

void JobFile::check(const Line& line) const {
  if (const auto fault = find_json_fault(line.body)) {
    const bool opens_list = jobs_ == 0 && line.body.starts_with('[');
    throw Failure{fmt::format("{}, line {}, column {}: {} (each line must be one JSON value{})",
                              input_.name(), line.number, fault->column, fault->cause,
                              opens_list ? "; `jq -c '.[]'` makes such lines of an array" : "")};
  }
  try {
    if (rules_.check) rules_.check(line.body);
  } catch (const UsageError& fault) {
    throw Failure{fmt::format("{}, line {}: {}", input_.name(), line.number, fault.what())};
  }
}

std::optional<JobFile::Line> JobFile::next() {
  while (line_ < last_job_line_ && (taken_ < buffer_.size() || read_more())) {
    ++line_;
    // Files that were joined with `cat` have byte order marks in the middle too.
    const std::string_view body = without_bom(take_line());
    if (body.size() > rules_.max_bytes) {
      throw Failure{fmt::format("{}, line {}: the {} is larger than the limit of {} bytes",
                                input_.name(), line_, rules_.noun, rules_.max_bytes)};
    }
    if (body.find_first_not_of(" \t") != body.npos) return Line{line_, body};
  }
  return std::nullopt;
}

std::string_view JobFile::take_line() {
  std::size_t length = 0;
  std::string_view rest;
  // Read one byte past the end of the line, to tell CR from CRLF.
  do {
    rest = std::string_view{buffer_}.substr(taken_);
    length = std::find_if(rest.begin() + length, rest.end(), ends_line) - rest.begin();
  } while (length + 1 >= rest.size() && length <= rules_.max_bytes + line_margin && read_more());

  rest = std::string_view{buffer_}.substr(taken_);
  taken_ += std::min(rest.size(), length + (rest.substr(length).starts_with("\r\n") ? 2 : 1));
  return rest.substr(0, length);
}

bool JobFile::read_more() {
  if (!input_.can_rewind()) return false;
  buffer_.erase(0, std::exchange(taken_, 0));
  return input_.read(buffer_);
}

}  // namespace muster::cli
