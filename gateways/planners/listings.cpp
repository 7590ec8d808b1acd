// Planners that describe jobs, and that list jobs, queues, schedules and workers page by page.

#include <algorithm>
#include <array>

#include "gateways/planners/planners.hpp"
#include "gateways/planners/reports.hpp"
#include "protocol/operations/cron.hpp"
#include "protocol/operations/inspection.hpp"
#include "protocol/operations/new_job.hpp"
#include "protocol/operations/workers.hpp"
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

template <const auto& spec, class Page>
Plan plan_page(const auto& request) {
  return ask(to_operation(request.scan), [](Responder& response) {
    if (auto* page = response.expect<Page>())
      response.reply(spec, list_page(*page, spec.request_of(*response.invocation), response.host));
  });
}

Plan plan_job_scan(protocol::ListJobs& request, const Host& /*host*/) {
  if (*request.scan.only_latest && (!request.scan.queue || request.scan.in_order))
    return refuse({runtime::ErrorCode::invalid, "LATEST needs QUEUE, and excludes ORDERED"});
  request.scan.statuses = request.selection.chosen_statuses();
  request.scan.filter = request.selection.filter;
  request.scan.with_payloads = request.detail == protocol::JobDetail::all;
  if (!request.scan.statuses.empty())
    return plan_page<protocol::list_jobs, runtime::JobPage>(request);
  return settled([](Responder& response) { response.reply(protocol::list_jobs, {}); });
}

Plan plan_queue_scan(protocol::ListQueues& request, const Host& /*host*/) {
  return plan_page<protocol::list_queues, runtime::QueuePage>(request);
}

/// Gives `reply` the items of all of a scan's pages, in the order of `name_of`.
template <class Scan, class Page, class Item>
Plan plan_whole_scan(std::vector<Item> Page::*items, auto name_of, auto reply) {
  return ask(to_operation(Scan{}), [=, all = std::vector<Item>{}](Responder& response) mutable {
    auto* page = response.expect<Page>();
    if (page == nullptr) return;
    std::ranges::move(page->*items, std::back_inserter(all));
    if (page->cursor != 0) return response.follow_with.push_back(to_operation(Scan{page->cursor}));
    std::ranges::stable_sort(all, {}, name_of);
    reply(response, std::move(all));
  });
}

protocol::ScheduleReport report_schedule(runtime::ScheduleInfo info) {
  auto options = protocol::option_values(info.schedule.job.options);
  return {std::move(info), std::move(options)};
}

Plan plan_schedule(runtime::ShowSchedule& show, const Host& /*host*/) {
  return ask(to_operation(show), [](Responder& response) {
    if (auto* info = response.expect<runtime::ScheduleInfo>())
      response.reply(protocol::get_schedule, report_schedule(std::move(*info)));
  });
}

Plan plan_schedules(protocol::Empty& /*request*/, const Host& /*host*/) {
  using runtime::ScheduleInfo;
  return plan_whole_scan<runtime::ScanSchedules>(
      &runtime::SchedulePage::schedules,
      [](const ScheduleInfo& info) { return std::string_view{info.schedule.name}; },
      [](Responder& response, std::vector<ScheduleInfo> all) {
        std::vector<protocol::ScheduleReport> reports;
        reports.reserve(all.size());
        for (ScheduleInfo& info : all) reports.push_back(report_schedule(std::move(info)));
        response.reply(protocol::list_schedules, std::move(reports));
      });
}

Plan plan_workers(protocol::Empty& /*request*/, const Host& /*host*/) {
  using runtime::WorkerInfo;
  return plan_whole_scan<runtime::ScanWorkers>(
      &runtime::WorkerPage::workers,
      [](const WorkerInfo& info) { return std::string_view{info.worker.name}; },
      [](Responder& response, std::vector<WorkerInfo> all) {
        response.reply(protocol::list_workers, std::move(all));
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
                                  planned_by<protocol::get_schedule, plan_schedule>(),
                                  planned_by<protocol::list_workers, plan_workers>(),
                                  planned_by<protocol::list_cron_times, plan_cron_times>()};

}  // namespace

constexpr std::span<const PlannerEntry> listing_planners = for_listings;

protocol::JobListing list_page(runtime::JobPage& page, const protocol::ListJobs& request,
                               const Host& host) {
  protocol::JobListing listing{page.cursor};
  for (runtime::JobInfo& job : page.jobs) {
    request.detail == protocol::JobDetail::id
        ? listing.ids.push_back(job.id)
        : listing.jobs.push_back(report_job(std::move(job), host));
  }
  return listing;
}

protocol::QueueListing list_page(runtime::QueuePage& page, const protocol::ListQueues& request,
                                 const Host& /*host*/) {
  protocol::QueueListing listing{page.cursor};
  for (runtime::QueueInfo& queue : page.queues) {
    const std::uint64_t length = queue.counts[runtime::Status::ready];
    if (length < request.shortest || length > request.longest.value_or(length) ||
        request.import_rate > 0)
      continue;
    request.with_details ? listing.queues.push_back(std::move(queue))
                         : listing.names.push_back(std::move(queue.name));
  }
  return listing;
}

}  // namespace muster::gateway
