#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "runtime/model/job.hpp"
#include "runtime/model/limits.hpp"

namespace muster::cli {

/// A line of `muster export`, as far as `muster import` uses it.
struct ExportedJob {
  /// JSON may spend six bytes on each of the body's.
  static constexpr std::size_t max_line_bytes = 7 * runtime::limits::body_bytes;
  /// With the name of an import, it must fit in one for ONCE.
  static constexpr std::size_t max_id_bytes = 250;

  std::string id;
  runtime::NewJob job;
};

/// Throws a `UsageError` that says what is wrong with the line.
ExportedJob read_exported_job(std::string_view line);

}  // namespace muster::cli
