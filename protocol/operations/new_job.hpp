#pragma once

// The parameters of a new job, for every operation that makes one. The command line's flags,
// `muster export`, the outbox's options and the clients' option types come from them too.

#include <functional>
#include <string>
#include <vector>

#include "protocol/parameters.hpp"
#include "runtime/model/job.hpp"

namespace muster::protocol {

/// `queue body`.
void queue_and_body(Parameters& in, runtime::NewJob& job);
/// `queue body [option...]`.
void whole_job(Parameters& in, runtime::NewJob& job);

/// All of a job's options, which are the next two together.
void job_options(Parameters& in, runtime::JobOptions& options);
void attempt_options(Parameters& in, runtime::JobOptions& options);
void scheduling_options(Parameters& in, runtime::JobOptions& options);
/// Those that suit a message whose actor is already named.
void message_options(Parameters& in, runtime::JobOptions& options);

/// A parameter for each option, bound to `options`.
std::vector<Parameter> bind_job_options(runtime::JobOptions& options);

/// Whether any option of the sort `claim` is set.
bool has_claim_option(const runtime::JobOptions& options);
/// Gives a job a DEDUP name, which counts for `window`.
void deduplicate(runtime::JobOptions& options, std::string name, runtime::Millis window);

// Options as text, for SHOW and for exports.

struct JobReport;

struct OptionValue {
  std::string label;
  std::string text;
  bool is_number = false;
  // As in `OptionTraits`.
  bool has_field = false;
  std::uint8_t in_show = 0;
};

/// A label for each value that the option takes, such as "backoff-min" and "backoff-max".
Words value_labels(const Parameter& option);

/// All that are set.
std::vector<OptionValue> option_values(const runtime::JobOptions& options);

/// Such as "lease=30s,attempts=3": the options that SHOW's other fields round, mix with the
/// queue's settings, or leave out.
std::string own_options(const runtime::JobOptions& options);

/// All that a job has, as SHOW gives them: first those with a field, and then its `own_options`.
std::vector<OptionValue> shown_options(const JobReport& report);

/// The same, for a copy that is to go on where the job is `now`. Its delay, its backoff and its TTL
/// do not start again, and it lacks a name that has lapsed. `dedup_window` asks for its queue's.
std::vector<OptionValue> remaining_options(const JobReport& report, runtime::WallTime now,
                                           const std::function<runtime::Millis()>& dedup_window);

}  // namespace muster::protocol
