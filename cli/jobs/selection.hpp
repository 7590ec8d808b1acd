#pragma once

#include "cli/commands.hpp"
#include "client/connection.hpp"

namespace muster::cli {

/// The filters of JSCAN, REDRIVE QUEUE and CANCEL QUEUE.
inline Words filter_words(const Selection& selection) {
  Words words;
  const auto add = [&](const char* filter, std::string value) {
    words.insert(words.end(), {filter, std::move(value)});
  };
  for (const runtime::Status status : selection.statuses) add("STATUS", std::string{name(status)});
  if (selection.tenant) add("TENANT", *selection.tenant);
  if (selection.key) add("KEY", *selection.key);
  if (selection.error) add("ERROR", *selection.error);
  if (selection.since) add("SINCE", runtime::format_time(*selection.since));
  if (selection.until) add("UNTIL", runtime::format_time(*selection.until));
  return words;
}

/// Whether it may leave out jobs that have one of its statuses.
inline bool has_filters(const Selection& selection) {
  return selection.tenant || selection.key || selection.error || selection.since || selection.until;
}

}  // namespace muster::cli
