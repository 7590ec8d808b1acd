#include "cli/outbox/baton.hpp"

#include <utility>

#include "cli/jobs/job_words.hpp"
#include "cli/old_client/race.hpp"
#include "client/client.hpp"

namespace muster::cli::outbox {
namespace {

using Steady = std::chrono::steady_clock;

/// Only a relay offers this, so a worker whose glob covers the queue leaves the baton alone.
constexpr const char* relay_resource = "muster-outbox=1";

/// There is one, and no number of crashes and no length of time ends it.
void append_baton_options(Words& words) {
  append(words, {"UNIQUE", "baton", "NEEDS", relay_resource, "ATTEMPTS", std::to_string(UINT32_MAX),
                 "MAXRUN", runtime::format_duration(runtime::max_duration)});
}

Failure refused(const Answer& error) { return Failure{"Muster: " + describe_refusal(error)}; }

}  // namespace

Baton::Baton(const std::vector<Address>& servers, std::string queue, runtime::Millis lease)
    : connection_(connect_to_any(servers)), queue_(std::move(queue)), lease_(lease) {
  demand({"QCONFIG", queue_, "retention", "1m"});  // Each batch leaves a finished baton behind.
  make();
}

Baton::~Baton() {
  if (!is_held()) return;
  try {
    connection_.send({"RELEASE", token_});
    connection_.receive(Connection::slice);
  } catch (const Disconnected&) {
    // The lease will lapse.
  }
}

std::optional<std::string> Baton::take() {
  const Answer jobs =
      demand({"GETJOB", "WITHLEASE", "WITHDETAILS", "LEASE", runtime::format_duration(lease_),
              "OFFERS", relay_resource, "TIMEOUT", "1000", "FROM", queue_});
  if (jobs.is_null()) {
    // Asking first keeps a relay that stands by from writing to the log.
    const Answer queue = demand({"QSTAT", queue_});
    if (queue.is_null() || queue.field("running").number() == 0) make();
    return std::nullopt;
  }
  const Answer& job = jobs.at(0);
  const std::string& token = job.field("lease", 3).text();
  if (job.field("needs", 3).text() != relay_resource) {
    demand({"FAIL", token, "FATAL", "ERROR", "this queue is only for the baton of muster outbox"});
    return std::nullopt;
  }
  token_ = token;
  renewed_ = Steady::now();
  // A full disk refuses no follow-up. It does refuse this, which otherwise changes nothing.
  make();
  return job.at(2).text();
}

void Baton::keep() {
  if (!is_held() || Steady::now() < renewed_ + lease_ / 4) return;
  renewed_ = Steady::now();
  demand({"WORKING", token_});
}

std::optional<std::string> Baton::pass(const std::string& names, const Words& jobs) {
  Words words{"FINISH", token_, "THEN", queue_, names};
  append_baton_options(words);
  append(words, jobs);
  const Answer answer = ask(words);
  if (!answer.is_error()) {
    token_.clear();
    return std::nullopt;
  }
  const std::string_view code = answer.code();
  if (code != "ERR" && code != "TOOBIG" && code != "NOPERM") throw refused(answer);
  // That is the jobs' fault only if the lease is still this token's to use.
  demand({"WORKING", token_});
  return describe_refusal(answer);
}

Answer Baton::ask(const Words& words) {
  connection_.send(words);
  return connection_.receive(2 * Connection::short_patience);
}

Answer Baton::demand(const Words& words) {
  Answer answer = ask(words);
  if (answer.is_error()) throw refused(answer);
  return answer;
}

void Baton::make() {
  Words words{"ADDJOB", queue_, "", "0"};
  append_baton_options(words);
  demand(words);
}

}  // namespace muster::cli::outbox
