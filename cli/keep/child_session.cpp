#include "cli/keep/child_session.hpp"

#include <algorithm>
#include <utility>

#include "protocol/operations/leases.hpp"
#include "protocol/resp/replies.hpp"
#include "protocol/resp/requests.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

using protocol::PackedWords;
using protocol::RespWriter;

std::uint64_t keeper_in(const PackedWords& command) {
  for (std::size_t i = 1; i + 1 < command.size(); ++i) {
    if (runtime::equal_ignoring_case(command[i], "KEEPER"))
      return runtime::parse_number(command[i + 1]).value_or(0);
  }
  return 0;
}

std::string name_of(actors::StopReason reason) {
  using enum actors::StopReason;
  switch (reason) {
    case shutdown: return "grace-over";
    case cancelled: return "cancelled";
    case max_run:
    case stalled: return "max-run";
    case out_of_touch:
    case stale:
    case restarted: break;
  }
  return "lease-lost";
}

actors::Outcome to_outcome(runtime::Finish& finish) {
  return actors::Finished{std::move(finish.result), std::move(finish.follow_ups),
                          std::move(finish.records), std::move(finish.change)};
}

actors::Outcome to_outcome(runtime::Fail& fail) {
  return actors::Failed{.error = std::move(fail.error),
                        .delay = fail.delay,
                        .fatal = fail.fatal,
                        .crashed = fail.crashed,
                        .park = fail.park,
                        .steps = *fail.steps};
}

actors::Outcome to_outcome(const runtime::Release& release) {
  return actors::Released{release.delay, release.undelivered};
}

}  // namespace

bool ChildSession::answer(const PackedWords& command, RespWriter out) {
  const auto is = [&](std::string_view name) {
    return runtime::equal_ignoring_case(command[0], name);
  };
  if (is("GETJOB")) return give_job(command, out);
  if (is("WATCH")) return give_news(out);
  if (is("PING")) {
    out.simple("PONG");
  } else if (is("SUSPENDED")) {
    note_suspension(command, out);
  } else if (is("FINISH") || is("FAIL") || is("RELEASE") || is("WORKING")) {
    take_report(command, out);
  } else {
    out.error("ERR", "unknown command '" + runtime::printable(command[0]) +
                         "' for a supervisor; send it to MUSTER_SERVER");
  }
  return true;
}

void ChildSession::refuse(const runtime::Error& error, RespWriter out) {
  refusal_ = error.message;
  out.error(error);
}

void ChildSession::offer(actors::Attempt& attempt) {
  attempt_ = &attempt;
  refusal_.clear();
}

std::optional<actors::Outcome> ChildSession::withdraw() {
  attempt_ = nullptr;
  is_delivered_ = false;
  // So that they do not pile up for a child that never watches.
  std::erase_if(news_, [](const auto& news) { return news.front() == "stop"; });
  return std::exchange(outcome_, std::nullopt);
}

void ChildSession::tell_to_stop(actors::StopReason reason) {
  news_.push_back({"stop", to_string(attempt_->grant().token()), name_of(reason)});
}

bool ChildSession::give_job(const PackedWords& command, RespWriter out) {
  if (!keeper_) keeper_ = keeper_in(command);
  if (is_delivered_ && !outcome_) {
    // Such a child would otherwise hold its job for ever.
    outcome_ = actors::Failed{refusal_.empty()
                                  ? "the child asked for another job before it had ended this one"
                                  : "its outcome was refused: " + refusal_};
  }
  if (is_dismissed_) {
    out.null_array();
    return true;
  }
  if (attempt_ == nullptr || std::exchange(is_delivered_, true)) return false;
  const protocol::LeaseJobs request{.fetch = {.lease = {.fenced = true}}, .with_details = true};
  runtime::Leased leased{{attempt_->grant()}};
  using Answer = std::remove_cvref_t<decltype(protocol::lease_jobs)>::Answer;
  protocol::write_resp(out, protocol::lease_jobs, Answer{protocol::lease_jobs, leased, request});
  return true;
}

bool ChildSession::give_news(RespWriter out) {
  if (news_.empty()) return false;
  out.array(news_.front().size());
  for (const std::string& word : news_.front()) out.bulk(word);
  news_.pop_front();
  return true;
}

void ChildSession::note_suspension(const PackedWords& command, RespWriter out) {
  if (command.size() != 2) return out.error("ERR", "SUSPENDED takes a token");
  auto token = runtime::parse_job_ref(command[1]);
  if (!token) return out.error(token.error());
  if (!holds(*token, out)) return;
  outcome_ = actors::Suspended{};
  out.ok();
}

void ChildSession::take_report(const PackedWords& command, RespWriter out) {
  const protocol::ParsedRequest parsed = protocol::parse_command(command);
  if (parsed.error) return refuse(*parsed.error, out);
  auto report =
      std::get<runtime::Command>(std::get<runtime::Operation>(parsed.invocation->submit()));
  if (const auto broken = check(report)) return refuse(*broken, out);
  const auto take = [&](auto& request) {
    if constexpr (requires { to_outcome(request); }) {
      if (!holds(request.job, out)) return;
      outcome_ = to_outcome(request);
      out.simple("QUEUED");
    } else if constexpr (std::is_same_v<decltype(request), runtime::Heartbeat&>) {
      if (!holds(request.job, out)) return;
      if (request.progress) attempt_->progress(*request.progress);
      out.ok();
    }
  };
  std::visit(take, report);
}

bool ChildSession::holds(const runtime::JobRef& token, RespWriter out) const {
  if (is_delivered_ && !outcome_ && token == attempt_->grant().token()) return true;
  out.error("STALE", "this child does not hold that token");
  return false;
}

}  // namespace muster::cli
