// Planners that describe jobs, and that list jobs, queues and schedules page by page.

#include <algorithm>
#include <array>

#include "gateways/planners/planners.hpp"
#include "gateways/server/limits.hpp"
#include "protocol/operations/cron.hpp"
#include "protocol/operations/inspection.hpp"
#include "protocol/operations/new_job.hpp"
#include "runtime/model/cron/timetable.hpp"

namespace muster::gateway {
namespace {

using protocol::to_operation;
using runtime::Millis;

protocol::JobReport report_job(runtime::JobInfo job, const Host& host) {
  const auto& holders = host.cluster().shards.at(job.id.shard);
  protocol::JobReport report{.copies = holders.voters.size(),
                             .options = protocol::own_options(*job.options)};
  for (const auto* nodes : {&holders.voters, &holders.standbys}) {
    for (const runtime::NodeId node : *nodes) report.nodes.push_back(runtime::node_name(node));
  }
  report.next_timer =
      job.requeue_within ? std::min(*job.requeue_within, job.expires_within.value_or(Millis::max()))
                         : job.expires_within.value_or(Millis{0});
  report.job = std::move(job);
  return report;
}

Plan plan_show(runtime::ShowJob& show, const Host& /*host*/) {
  return ask(to_operation(show), [](Responder& response) {
    if (auto* job = response.expect<runtime::JobInfo>())
      response.reply(protocol::get_job, report_job(std::move(*job), response.host));
  });
}

/// A scan's plan. `take(listing, page, request, host)` moves a page's items to the listing, and
/// returns about how many bytes that took.
template <const auto& spec, class Page>
Plan plan_scan(const auto& request, auto take) {
  using Listing = typename std::remove_cvref_t<decltype(spec)>::Value;
  return ask(to_operation(request.scan),
             [listing = Listing{}, bytes = std::size_t{0}, take](Responder& response) mutable {
               Page* page = response.expect<Page>();
               if (page == nullptr) return;
               auto& asked = spec.request_of(*response.invocation);
               bytes += take(listing, *page, asked, response.host);
               listing.cursor = page->cursor;
               if (!asked.to_the_end || page->cursor == 0 || bytes >= limits::busy_scan_bytes)
                 return response.reply(spec, std::move(listing));
               asked.scan.cursor = page->cursor;
               asked.scan.count = runtime::limits::slice;
               response.follow_with.push_back(to_operation(asked.scan));
             });
}

std::size_t take_jobs(protocol::JobListing& listing, runtime::JobPage& page,
                      const protocol::ListJobs& request, const Host& host) {
  constexpr std::size_t id_bytes = 43;  // On the wire.
  std::size_t bytes = 0;
  for (runtime::JobInfo& job : page.jobs) {
    if (request.detail == protocol::JobDetail::id) {
      bytes += id_bytes;
      listing.ids.push_back(job.id);
    } else {
      // It is held both as a report and as text, which is as large again.
      bytes += 2 * (sizeof(protocol::JobReport) + job.body.size() + job.result.size() +
                    job.error.size() + job.progress.size());
      listing.jobs.push_back(report_job(std::move(job), host));
    }
  }
  return bytes;
}

Plan plan_job_scan(protocol::ListJobs& request, const Host& /*host*/) {
  request.scan.statuses = request.selection.chosen_statuses();
  request.scan.filter = request.selection.filter;
  request.scan.with_payloads = request.detail == protocol::JobDetail::all;
  if (!request.scan.statuses.empty())
    return plan_scan<protocol::list_jobs, runtime::JobPage>(request, take_jobs);
  return settled([](Responder& response) { response.reply(protocol::list_jobs, {}); });
}

std::size_t take_queues(protocol::QueueListing& listing, runtime::QueuePage& page,
                        const protocol::ListQueues& request, const Host& /*host*/) {
  std::size_t bytes = 0;
  for (runtime::QueueInfo& queue : page.queues) {
    const std::uint64_t length = queue.counts[runtime::Status::ready];
    if (length < request.shortest || length > request.longest.value_or(length) ||
        request.import_rate > 0)
      continue;
    bytes += queue.name.size() + (request.with_details ? sizeof queue : sizeof queue.name);
    request.with_details ? listing.queues.push_back(std::move(queue))
                         : listing.names.push_back(std::move(queue.name));
  }
  return bytes;
}

Plan plan_queue_scan(protocol::ListQueues& request, const Host& /*host*/) {
  return plan_scan<protocol::list_queues, runtime::QueuePage>(request, take_queues);
}

Plan plan_schedules(protocol::Empty& /*request*/, const Host& /*host*/) {
  using runtime::ScheduleInfo;
  return ask(to_operation(runtime::ScanSchedules{}), [all = std::vector<ScheduleInfo>{}](
                                                         Responder& response) mutable {
    auto* page = response.expect<runtime::SchedulePage>();
    if (page == nullptr) return;
    std::ranges::move(page->schedules, std::back_inserter(all));
    if (page->cursor != 0)
      return response.follow_with.push_back(to_operation(runtime::ScanSchedules{page->cursor}));
    std::ranges::sort(
        all, {}, [](const ScheduleInfo& info) -> const std::string& { return info.schedule.name; });
    response.reply(protocol::list_schedules, std::move(all));
  });
}

Plan plan_cron_times(protocol::ComingTimes& request, const Host& /*host*/) {
  auto timetable = runtime::Timetable::parse(request.expression, request.zone);
  if (!timetable) return refuse(std::move(timetable.error()));
  const auto now = std::chrono::floor<runtime::Micros>(std::chrono::system_clock::now());
  return answer([times = timetable->list(request.after.value_or(now), request.count)](
                    Responder& response) { response.reply(protocol::list_cron_times, times); });
}

constexpr std::array for_listings{planned_by<protocol::get_job, plan_show>(),
                                  planned_by<protocol::list_jobs, plan_job_scan>(),
                                  planned_by<protocol::list_queues, plan_queue_scan>(),
                                  planned_by<protocol::list_schedules, plan_schedules>(),
                                  planned_by<protocol::list_cron_times, plan_cron_times>()};

}  // namespace

constexpr std::span<const PlannerEntry> listing_planners = for_listings;

}  // namespace muster::gateway
