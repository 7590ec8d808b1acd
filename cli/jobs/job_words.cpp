#include "cli/jobs/job_words.hpp"

namespace muster::cli {

void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

void append_options(Words& words, const runtime::JobOptions& options) {
  using runtime::format_duration;
  const auto duration = [&](const char* option, std::optional<runtime::Millis> value) {
    if (value) append(words, {option, format_duration(*value)});
  };
  const auto text = [&](const char* option, const std::string& value) {
    if (!value.empty()) append(words, {option, value});
  };
  if (options.delay.count() > 0) duration("DELAY", options.delay);
  duration("TTL", options.ttl);
  duration("RETRY", options.lease);
  duration("MAXRUN", options.max_run);
  if (options.attempts) text("ATTEMPTS", std::to_string(*options.attempts));
  if (options.backoff_min && options.backoff_max) {
    duration("BACKOFF", options.backoff_min);
    words.push_back(format_duration(*options.backoff_max));
  }
  text("TRACEPARENT", *options.trace);

  const runtime::Scheduling& scheduling = *options.scheduling;
  if (scheduling.priority != 0) text("PRIORITY", std::to_string(scheduling.priority));
  if (scheduling.at) text("AT", runtime::format_time(*scheduling.at));
  text("KEY", scheduling.key);
  text("TENANT", scheduling.tenant);
  text("NEEDS", to_string(scheduling.needs));
  text("UNIQUE", scheduling.unique);
  text("DEDUP", scheduling.dedup);
  duration("DEDUPFOR", scheduling.dedup_for);
  text("DEBOUNCE", scheduling.debounce);
}

}  // namespace muster::cli
