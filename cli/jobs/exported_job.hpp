#pragma once

#include <cstddef>
#include <string>

#include "cli/jobs/export_format.hpp"
#include "runtime/model/job.hpp"
#include "runtime/model/limits.hpp"

namespace muster::cli {

/// A job's line of `muster export`, as far as `muster import` uses it.
struct ExportedJob {
  /// JSON may take six bytes for one byte of the body.
  static constexpr std::size_t max_line_bytes = 7 * runtime::limits::body_bytes;
  /// An import's name and an id, together, must fit in the name that ONCE takes.
  static constexpr std::size_t max_id_bytes = 250;

  std::string id;
  runtime::NewJob job;
};

/// Throws a `UsageError` that says what is wrong with the line.
ExportedJob read_exported_job(LineMembers& members);

}  // namespace muster::cli
