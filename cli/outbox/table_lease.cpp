#include "cli/outbox/table_lease.hpp"

#include <utility>

#include "cli/failure.hpp"
#include "protocol/operations/jobs.hpp"
#include "protocol/operations/leases.hpp"
#include "protocol/operations/queues.hpp"

namespace muster::cli::outbox {
namespace {

using namespace std::chrono_literals;

/// Only a relay offers this, so a worker whose glob covers the queue leaves the baton alone.
runtime::Resources relay_resource() { return *runtime::parse_resources("muster-outbox=1"); }

Failure refused(const runtime::Error& refusal) {
  return Failure{"Muster: " + client::describe(refusal)};
}

}  // namespace

template <class Spec>
typename Spec::ReplyType TableLease::call(const Spec& spec, typename Spec::RequestType request) {
  auto reply = client_.try_call(spec, std::move(request));
  if (!reply) throw refused(reply.error());
  return std::move(*reply);
}

TableLease::TableLease(std::vector<runtime::Address> servers, std::string queue,
                       runtime::Millis duration)
    : client_(std::move(servers), {.silence = 10s}), queue_(std::move(queue)), duration_(duration) {
  // Each batch leaves a finished baton behind.
  call(protocol::configure_queue, {queue_, {.given = {{"retention", "1m"}}}});
  make_baton();
}

TableLease::~TableLease() {
  client_.patience.silence = 2s;
  try {
    if (token_) call(protocol::release_job, {*token_});
  } catch (const Failure&) {
    // The lease will lapse.
  }
}

std::optional<std::string> TableLease::take() {
  const runtime::Lease lease{
      .queues = {queue_}, .duration = duration_, .offers = runtime::Offers{relay_resource()}};
  const auto grants =
      call(protocol::lease_jobs, {.fetch = {lease, 1s}, .with_details = true}).grants;
  if (grants.empty()) {
    // Asking first keeps a relay that stands by from writing to the log.
    const auto queue = call(protocol::get_queue, {queue_});
    if (!queue || queue->counts[runtime::Status::running] == 0) make_baton();
    return std::nullopt;
  }
  const runtime::Grant& job = grants.front();
  if (job.scheduling->needs != relay_resource()) {
    call(protocol::fail_job, {.job = job.token(),
                              .error = "this queue is only for the baton of muster outbox",
                              .fatal = true});
    return std::nullopt;
  }
  token_ = job.token();
  renewed_ = client::Clock::now();
  // This changes nothing, but fails if the disk is full. Follow-ups would be accepted even then.
  make_baton();
  return std::string{job.body};
}

void TableLease::renew_if_due() {
  if (!token_ || client::Clock::now() < renewed_ + duration_ / 4) return;
  renewed_ = client::Clock::now();
  call(protocol::extend_lease, {*token_});
}

std::optional<std::string> TableLease::finish(const std::string& names,
                                              std::vector<runtime::NewJob> jobs) {
  using enum runtime::ErrorCode;
  jobs.insert(jobs.begin(), baton(names));
  auto reply = client_.try_call(protocol::finish_job,
                                {.job = token_.value(), .follow_ups = std::move(jobs)});
  if (reply) {
    token_.reset();
    return std::nullopt;
  }
  const runtime::ErrorCode code = reply.error().code;
  if (code != invalid && code != too_big && code != no_permission) throw refused(reply.error());
  // The jobs are at fault only if this token may still use the lease, so check that it may.
  call(protocol::extend_lease, {token_.value()});
  return client::describe(reply.error());
}

/// It is unique, and no number of crashes and no length of time ends it.
runtime::NewJob TableLease::baton(const std::string& names) const {
  runtime::NewJob job{queue_, names};
  job.options.attempts = UINT32_MAX;
  job.options.max_run = runtime::max_duration;
  job.options.scheduling = runtime::Scheduling{.needs = relay_resource(), .unique = "baton"};
  return job;
}

void TableLease::make_baton() { call(protocol::add_job, {{baton()}}); }

}  // namespace muster::cli::outbox
