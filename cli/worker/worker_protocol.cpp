#include "cli/worker/worker_protocol.hpp"

#include "runtime/model/overloaded.hpp"

namespace muster::cli {
namespace {

using namespace runtime;

/// Where the names and values begin in a job of GETJOB, after its queue, id and body.
constexpr std::size_t first_field = 3;

Error unsupported() { return {ErrorCode::invalid, "a worker cannot ask this over RESP"}; }

}  // namespace

Words to_words(const Fetch& fetch, Millis wait) {
  const Lease& lease = fetch.lease;
  Words words{"GETJOB", "WITHLEASE", "WITHDETAILS", "COUNT", std::to_string(lease.count)};
  if (wait.count() == 0) {
    words.emplace_back("NOHANG");
  } else {
    words.insert(words.end(), {"TIMEOUT", std::to_string(wait.count())});
  }
  if (lease.duration) words.insert(words.end(), {"LEASE", format_duration(*lease.duration)});
  if (!lease.offers->empty()) {
    words.insert(words.end(), {"OFFERS", to_string(lease.offers->free), "CAPACITY",
                               to_string(lease.offers->capacity)});
  }
  if (!lease.worker.empty()) words.insert(words.end(), {"WORKER", lease.worker});
  if (fetch.match) words.emplace_back("MATCH");
  words.emplace_back("FROM");
  words.insert(words.end(), lease.queues.begin(), lease.queues.end());
  return words;
}

Leased to_leased(const Answer& jobs) {
  Leased leased;
  for (const Answer& job : jobs.list()) {
    auto token = parse_job_ref(job.field("lease", first_field).text());
    if (!token || !token->fence) throw Failure{"the server gave out a job without a lease token"};
    auto needs = parse_resources(job.field("needs", first_field).text());
    if (!needs) throw Failure{"the server gave out a job whose needs cannot be read"};
    leased.grants.push_back({
        .id = token->id,
        .fence = *token->fence,
        .queue = job.at(0).text(),
        .body = job.at(2).text(),
        .attempt = static_cast<std::uint32_t>(job.field("attempt", first_field).number()),
        .lease = Millis{job.field("lease-ms", first_field).number()},
        .scheduling = Scheduling{.key = job.field("key", first_field).text(),
                                 .tenant = job.field("tenant", first_field).text(),
                                 .needs = std::move(*needs)},
        .trace = std::string{job.field("traceparent", first_field).text()},
        .round = static_cast<std::uint32_t>(job.field("round", first_field).number()),
    });
  }
  return leased;
}

Result<Words> to_words(const Command& command) {
  return std::visit(
      Overloaded{
          [](const Heartbeat& heartbeat) -> Result<Words> {
            // A pool renews for as long as it fetched, which is what HEARTBEAT does.
            if (heartbeat.progress) return unsupported();
            return Words{"HEARTBEAT", to_string(heartbeat.job)};
          },
          [](const Finish& finish) -> Result<Words> {
            if (!finish.follow_ups.empty() || !finish.records.empty()) return unsupported();
            return Words{"FINISH", to_string(finish.job), "RESULT", finish.result};
          },
          [](const Fail& fail) -> Result<Words> {
            Words words{"FAIL", to_string(fail.job), "ERROR", fail.error};
            if (fail.delay) words.insert(words.end(), {"DELAY", format_duration(*fail.delay)});
            if (fail.fatal) words.emplace_back("FATAL");
            if (fail.crashed) words.emplace_back("CRASHED");
            if (fail.park) words.emplace_back("PARK");
            return words;
          },
          [](const Release& release) -> Result<Words> {
            Words words{"RELEASE", to_string(release.job), "DELAY", format_duration(release.delay)};
            if (release.undelivered) words.emplace_back("UNDELIVERED");
            return words;
          },
          [](const auto&) -> Result<Words> { return unsupported(); },
      },
      command);
}

Reply to_reply(const Command& command, const Answer& answer) {
  if (std::holds_alternative<Heartbeat>(command)) {
    const Answer& left = answer.at(0);
    if (left.is_error()) return to_error(left);
    return Renewed{.left = Millis{left.number()}};
  }
  if (std::holds_alternative<Fail>(command)) {
    if (const auto status = parse_status(answer.text())) return *status;
    throw Failure{"the server answered FAIL without a status"};
  }
  return Done{};
}

Error to_error(const Answer& error) {
  const std::string_view code = error.code();
  // A node that is stopping ends a fetch with LEAVING, which passes as any outage does.
  return {code == "LEAVING" ? ErrorCode::unavailable : parse_error_code(code),
          error.bytes.substr(std::min(code.size() + 1, error.bytes.size()))};
}

}  // namespace muster::cli
