#pragma once

// How jobs are selected, to be listed or to be acted on in bulk.

#include <optional>
#include <string_view>
#include <vector>

#include "protocol/parameters.hpp"
#include "runtime/model/job.hpp"

namespace muster::protocol {

struct JobSelection {
  std::optional<std::vector<runtime::Status>> statuses;  ///< Unset means the unfinished ones.
  runtime::JobFilter filter;

  /// In order, and each once.
  [[nodiscard]] std::vector<runtime::Status> chosen_statuses() const;
};

void selection_options(Parameters& in, JobSelection& selection);

/// Disque's word for a status: "queued", "active" or "acked".
std::string_view disque_state(runtime::Status status);

}  // namespace muster::protocol
