#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/input/lines.hpp"
#include "runtime/model/limits.hpp"

namespace muster::cli {

/// What each line must be, beyond JSON.
struct LineRules {
  const char* noun = "body";
  std::size_t max_bytes = runtime::limits::body_bytes;
  std::function<void(std::string_view)> check;  ///< Throws a `UsageError`.
};

/// A file of one JSON value a line.
class JobFile {
 public:
  /// A pipe can be read only once, so all of it is held in memory.
  static constexpr std::size_t max_pipe_bytes = 256 << 20;

  struct Line {
    std::size_t number = 0;
    std::string_view body;  ///< Valid until the next call of `next`.
  };

  /// Checks the whole file. Throws a `Failure` that names the first line at fault.
  explicit JobFile(const std::string& path, LineRules rules = {});

  /// The next line that is not blank, without its line ending or byte order mark.
  std::optional<Line> next();

  /// Starts again. From now on it has only the lines that are true in `chosen`, which has an entry
  /// for each that is not blank.
  void select(std::vector<bool> chosen);

  /// Zero if the file has no jobs.
  [[nodiscard]] std::size_t last_job_line() const { return last_job_line_; }
  [[nodiscard]] std::size_t jobs() const { return jobs_; }

 private:
  void check(const Line& line) const;

  LineRules rules_;
  Lines lines_;
  std::size_t jobs_ = 0;
  std::vector<bool> chosen_;  ///< Empty for all.
  std::size_t passed_ = 0;    ///< Of `chosen_`.
  /// Lines that are appended after the check are not taken.
  std::size_t last_job_line_ = SIZE_MAX;
};

}  // namespace muster::cli
