// Commands that find and describe jobs and queues.

#include <algorithm>
#include <array>

#include "gateways/resp/commands/records.hpp"
#include "gateways/resp/commands/selection.hpp"
#include "gateways/resp/table.hpp"
#include "gateways/server/limits.hpp"
#include "runtime/model/overloaded.hpp"
#include "runtime/model/text.hpp"

namespace muster::resp {
namespace {

using namespace runtime;

Plan show(Arguments& arguments, const Host& /*host*/) {
  return ask(Query{ShowJob{arguments.job_id()}},
             Overloaded{[](Response& response, Nothing) { response.out.null_bulk(); },
                        [](Response& response, const JobInfo& job) {
                          write_job(response.out, job, response.host);
                        }});
}

Plan history(Arguments& arguments, const Host& /*host*/) {
  return ask(Query{ShowHistory{arguments.job_id()}},
             Overloaded{[](Response& response, Nothing) { response.out.null_array(); },
                        [](Response& response, const Timeline& timeline) {
                          response.out.array(timeline.events.size());
                          for (const Event& event : timeline.events)
                            write_event(response.out, event);
                        }});
}

/// What both scans share: their common options, and gathering pages into one reply.
template <class ScanQuery>
class Scan {
 public:
  ScanQuery query;

  /// Reads the cursor, COUNT or BUSYLOOP, and refuses anything else.
  void read_common_option(Arguments& arguments) {
    if (const auto cursor = arguments.accept_number()) {
      query.cursor = *cursor;
    } else if (arguments.accept("COUNT")) {
      query.count = arguments.count("COUNT");
    } else if (arguments.accept("BUSYLOOP")) {
      to_the_end_ = true;
    } else {
      arguments.refuse_unknown("cursor or option");
    }
  }

  /// Where to write one more item.
  Writer item(const Response& response) {
    ++item_count_;
    return {items_, response.client.protocol};
  }

  void end_page(Response& response, Cursor cursor) {
    if (to_the_end_ && cursor != 0 && items_.size() < resp::limits::busy_scan_bytes) {
      query.cursor = cursor;
      query.count = runtime::limits::slice;
      response.follow_with = query;
      return;
    }
    response.out.array(2);
    response.out.bulk(std::to_string(cursor));
    response.out.array(item_count_);
    response.out.encoded(items_);
  }

 private:
  bool to_the_end_ = false;
  std::size_t item_count_ = 0;
  std::string items_;
};

struct QueueScan : Scan<ScanQueues> {
  std::uint64_t shortest = 0;
  std::uint64_t longest = UINT64_MAX;
  std::uint64_t import_rate = 0;
  bool names_only = true;

  void operator()(Response& response, const QueuePage& page) {
    for (const QueueInfo& queue : page.queues) {
      const std::uint64_t length = queue.counts[Status::ready];
      // No queue imports jobs from another node, as Disque's do.
      if (length < shortest || length > longest || import_rate > 0) continue;
      Writer out = item(response);
      if (names_only) {
        out.bulk(queue.name);
      } else {
        write_queue(out, queue);
      }
    }
    end_page(response, page.cursor);
  }
};

Plan scan_queues(Arguments& arguments, const Host& /*host*/) {
  QueueScan scan;
  while (arguments.more()) {
    if (arguments.accept("MINLEN")) {
      scan.shortest = arguments.number("MINLEN");
    } else if (arguments.accept("MAXLEN")) {
      scan.longest = arguments.number("MAXLEN");
    } else if (arguments.accept("IMPORTRATE")) {
      scan.import_rate = arguments.number("IMPORTRATE");
    } else if (arguments.accept("REPLY")) {
      const std::string_view form = arguments.text("REPLY");
      scan.names_only = equal_ignoring_case(form, "name");
      if (!scan.names_only && !equal_ignoring_case(form, "all")) {
        arguments.refuse_value("REPLY", "name or all");
      }
    } else {
      scan.read_common_option(arguments);
    }
  }
  return ask(Query{scan.query}, scan);
}

struct JobScan : Scan<ScanJobs> {
  bool ids_only = true;

  void operator()(Response& response, const JobPage& page) {
    for (const JobInfo& job : page.jobs) {
      Writer out = item(response);
      if (ids_only) {
        out.simple(to_string(job.id));
      } else {
        write_job(out, job, response.host);
      }
    }
    end_page(response, page.cursor);
  }
};

Plan scan_jobs(Arguments& arguments, const Host& /*host*/) {
  JobScan scan;
  Selection selection;
  while (arguments.more()) {
    if (arguments.accept("QUEUE")) {
      scan.query.queue = arguments.text("QUEUE");
    } else if (arguments.accept("ORDERED")) {
      scan.query.in_order = true;
    } else if (arguments.accept("REPLY")) {
      const std::string_view form = arguments.text("REPLY");
      scan.ids_only = equal_ignoring_case(form, "id");
      scan.query.with_payloads = equal_ignoring_case(form, "all");
      if (!scan.ids_only && !scan.query.with_payloads && !equal_ignoring_case(form, "brief")) {
        arguments.refuse_value("REPLY", "id, brief or all");
      }
    } else if (!selection.accept(arguments)) {
      scan.read_common_option(arguments);
    }
  }
  scan.query.statuses = selection.statuses();
  scan.query.filter = std::move(selection.filter);
  if (scan.query.statuses.empty()) {
    return answer([scan](Response& response) mutable { scan.end_page(response, 0); });
  }
  return ask(Query{scan.query}, scan);
}

constexpr auto inspection_rows = std::to_array<CommandSpec>({
    {"SHOW", 1, 1, show, "id", "Describe a job"},
    {"HISTORY", 1, 1, history, "id", "List what has happened to a job"},
    {"JSCAN", 0, any, scan_jobs,
     "[cursor] [COUNT n] [BUSYLOOP] [QUEUE queue] [ORDERED] [STATE s]... [STATUS s]... "
     "[TENANT t] [KEY k] [ERROR text] [SINCE time] [UNTIL time] [REPLY id|brief|all]",
     "List jobs"},
    {"QSCAN", 0, any, scan_queues,
     "[cursor] [COUNT n] [BUSYLOOP] [MINLEN n] [MAXLEN n] [IMPORTRATE n] [REPLY name|all]",
     "List queues"},
});

}  // namespace

constexpr CommandGroup inspection_commands{"inspection", inspection_rows};

}  // namespace muster::resp
