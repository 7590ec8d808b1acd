// Disque's BUSYLOOP, which answers with many pages of a scan as one. Each page is written as it
// comes, since its text takes far less memory than its jobs or queues do.

#include "gateways/planners/reports.hpp"
#include "gateways/resp/frontend.hpp"
#include "gateways/server/limits.hpp"
#include "protocol/resp/replies.hpp"

namespace muster::resp {
namespace {

std::size_t size_of(const protocol::JobListing& page) { return page.ids.size() + page.jobs.size(); }
std::size_t size_of(const protocol::QueueListing& page) {
  return page.names.size() + page.queues.size();
}

/// With LATEST, the count says which jobs are meant, and not only how many make a page.
void widen(runtime::ScanJobs& scan) {
  if (!*scan.only_latest) scan.count = runtime::limits::slice;
}
void widen(runtime::ScanQueues& scan) { scan.count = runtime::limits::slice; }

/// A page starts with four lines: an array of two, its cursor's length, that, and its own length.
std::string_view items_of_page(std::string_view page) {
  for (int line = 0; line < 4; ++line) page.remove_prefix(page.find('\n') + 1);
  return page;
}

template <class Page, class Spec>
void gather_pages(const Spec& spec, protocol::Invocation& invocation, gateway::Plan& plan) {
  if (&invocation.spec != &spec || plan.is_settled || !spec.request_of(invocation).to_the_end)
    return;
  plan.respond = [&spec, items = std::string{},
                  count = std::size_t{0}](gateway::Responder& response) mutable {
    auto* page = response.expect<Page>();
    if (page == nullptr) return;
    auto& request = spec.request_of(*response.invocation);
    auto listing = list_page(*page, request, response.host);
    std::string text;
    write_resp({text, response.client.resp_version}, spec,
               typename Spec::Answer{spec, listing, request});
    items += items_of_page(text);
    count += size_of(listing);
    if (listing.cursor != 0 && items.size() < gateway::limits::busy_scan_bytes) {
      request.scan.cursor = listing.cursor;
      widen(request.scan);
      return response.follow_with.push_back(protocol::to_operation(request.scan));
    }
    protocol::RespWriter out = writer_of(response);
    out.array(2);
    out.bulk(std::to_string(listing.cursor));
    out.array(count);
    out.encoded(items);
  };
}

}  // namespace

void extend_busy_scan(protocol::Invocation& invocation, gateway::Plan& plan) {
  gather_pages<runtime::JobPage>(protocol::list_jobs, invocation, plan);
  gather_pages<runtime::QueuePage>(protocol::list_queues, invocation, plan);
}

}  // namespace muster::resp
