#include "gateways/resp/commands/new_job.hpp"

#include "runtime/model/limits.hpp"

namespace muster::resp {
namespace {

using runtime::Box;
using runtime::Scheduling;

bool accept_scheduling(Arguments& arguments, Box<Scheduling>& scheduling) {
  if (arguments.accept("PRIORITY")) {
    scheduling.edit().priority = arguments.integer("PRIORITY", runtime::limits::priority);
  } else if (arguments.accept("AT")) {
    scheduling.edit().at = arguments.time("AT");
  } else if (arguments.accept("KEY")) {
    scheduling.edit().key = arguments.name("KEY");
  } else if (arguments.accept("TENANT")) {
    scheduling.edit().tenant = arguments.name("TENANT");
  } else if (arguments.accept("NEEDS")) {
    scheduling.edit().needs = arguments.resources("NEEDS");
  } else if (arguments.accept("UNIQUE")) {
    scheduling.edit().unique = arguments.name("UNIQUE");
  } else if (arguments.accept("DEDUP")) {
    scheduling.edit().dedup = arguments.name("DEDUP");
  } else if (arguments.accept("DEDUPFOR")) {
    scheduling.edit().dedup_for = arguments.duration("DEDUPFOR");
  } else if (arguments.accept("DEBOUNCE")) {
    scheduling.edit().debounce = arguments.name("DEBOUNCE");
  } else {
    return false;
  }
  return true;
}

}  // namespace

runtime::NewJob read_new_job(Arguments& arguments) {
  return {.queue = std::string{arguments.text("the queue")},
          .body = std::string{arguments.text("the body")}};
}

bool accept_job_option(Arguments& arguments, runtime::JobOptions& options) {
  if (arguments.accept("DELAY")) {
    options.delay = arguments.duration("DELAY");
  } else if (arguments.accept("RETRY")) {
    options.lease = arguments.duration("RETRY");
  } else if (arguments.accept("TTL")) {
    options.ttl = arguments.duration("TTL");
  } else if (arguments.accept("MAXRUN")) {
    options.max_run = arguments.duration("MAXRUN");
  } else if (arguments.accept("ATTEMPTS")) {
    options.attempts = static_cast<std::uint32_t>(arguments.number("ATTEMPTS", 1, UINT32_MAX));
  } else if (arguments.accept("BACKOFF")) {
    options.backoff_min = arguments.duration("the shortest BACKOFF");
    options.backoff_max = arguments.duration("the longest BACKOFF");
  } else if (arguments.accept("TRACEPARENT")) {
    options.trace = arguments.name("TRACEPARENT");
  } else {
    return accept_scheduling(arguments, options.scheduling);
  }
  return true;
}

}  // namespace muster::resp
