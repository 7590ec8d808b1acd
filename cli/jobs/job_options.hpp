#pragma once

// Reads a job's options from text: from flags, from a line of an export, or from another job.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "protocol/operations/new_job.hpp"

namespace muster::cli {

using Kept = protocol::OptionTraits::Kept;

// These throw `UsageError`.

/// Refuses a job that no server would take.
void check_job(const std::string& queue, const runtime::JobOptions& options);

/// Sets the option that `option` is bound to. A message calls it `what`.
void set_option(const protocol::Parameter& option, const std::string& what,
                const protocol::Words& values);

/// The options that are kept at least so far. `text_of` gives the value of a label, if it has one.
runtime::JobOptions read_options(
    Kept kept, const std::function<std::optional<std::string>(const std::string&)>& text_of);
runtime::JobOptions read_options(Kept kept, const std::vector<protocol::OptionValue>& values);

}  // namespace muster::cli
