#pragma once

// Follows the listings of jobs, actors, queues and topics from page to page.

#include <algorithm>
#include <set>
#include <vector>

#include "client/client.hpp"
#include "protocol/operations/actors.hpp"
#include "protocol/operations/inspection.hpp"

namespace muster::cli {

inline constexpr std::size_t scan_page_size = 1'000;

/// Hands each page to `take`, until that returns false. A scan may repeat an item.
template <class Spec>
void scan_pages(client::Client& client, const Spec& spec, typename Spec::RequestType request,
                auto take, std::size_t page_size = scan_page_size) {
  auto& scan = [&request]() -> auto& {
    if constexpr (requires { request.scan; }) {
      return request.scan;
    } else {
      return request;
    }
  }
  ();
  scan.count = static_cast<std::uint32_t>(page_size);
  for (bool goes_on = true; goes_on;) {
    auto page = client.call(spec, request);
    scan.cursor = page.cursor;
    goes_on = take(page) && scan.cursor != 0;
  }
}

/// Hands each page's actors to `take`, until that returns false.
void scan_actors(client::Client& client, runtime::ScanActors scan, auto take) {
  for (bool goes_on = true; goes_on;) {
    runtime::ActorPage page = client.call(protocol::list_actors, scan);
    scan.after = std::move(page.next);
    goes_on = take(page.actors) && !scan.after.empty();
  }
}

/// Those of a queue, or of all. Each once, and without its body and result. It stops after the page
/// that makes `enough`.
inline std::vector<protocol::JobReport> find_jobs(client::Client& client,
                                                  const std::optional<std::string>& queue,
                                                  const protocol::JobSelection& selection,
                                                  std::size_t enough) {
  std::vector<protocol::JobReport> found;
  std::set<runtime::JobId> seen;
  const auto take = [&](protocol::JobListing& page) {
    for (protocol::JobReport& report : page.jobs) {
      if (seen.insert(report.job.id).second) found.push_back(std::move(report));
    }
    return found.size() < enough;
  };
  scan_pages(client, protocol::list_jobs, {{.queue = queue}, selection, protocol::JobDetail::brief},
             take, std::min(enough, scan_page_size));
  return found;
}

/// All of them, by name.
inline std::vector<runtime::QueueInfo> find_queues(client::Client& client) {
  std::vector<runtime::QueueInfo> found;
  scan_pages(client, protocol::list_queues, {.with_details = true}, [&found](auto& page) {
    std::ranges::move(page.queues, std::back_inserter(found));
    return true;
  });
  std::ranges::sort(found, {}, &runtime::QueueInfo::name);
  const auto same = [](const auto& left, const auto& right) { return left.name == right.name; };
  found.erase(std::unique(found.begin(), found.end(), same), found.end());
  return found;
}

/// The jobs of a queue that have one of the selection's statuses, whatever its filter.
inline std::uint64_t count_jobs(const runtime::QueueInfo& queue,
                                const protocol::JobSelection& selection) {
  std::uint64_t jobs = 0;
  for (const runtime::Status status : selection.chosen_statuses()) jobs += queue.counts[status];
  return jobs;
}

}  // namespace muster::cli
