#include "runtime/replication/router/bulk_action.hpp"

#include <memory>

#include "runtime/model/limits.hpp"
#include "runtime/replication/router/gather.hpp"

namespace muster::runtime {
namespace {

struct BulkAction : std::enable_shared_from_this<BulkAction> {
  QueueParts& parts;
  ActOnJobs request;
  Answer answer;
  Since<3, Bulk::Condition> only_if;
  std::uint64_t unseen = 0;
  std::uint64_t done = 0;

  BulkAction(QueueParts& parts, ActOnJobs request, Answer answer)
      : parts(parts), request(std::move(request)), answer(std::move(answer)) {}

  /// Goes on with `next`, unless the reply is an error.
  Answer then(void (BulkAction::*next)(Reply&&)) {
    return [self = shared_from_this(), next](Reply&& reply) {
      auto* error = std::get_if<Error>(&reply);
      error != nullptr ? self->answer(after_changing(self->done, std::move(*error)))
                       : (*self.*next)(std::move(reply));
    };
  }

  void counted(Reply&& reply) {
    if (const auto* queue = std::get_if<QueueInfo>(&reply)) {
      for (const Status status : request.scan.statuses) unseen += queue->counts[status];
    }
    scan();
  }

  void scan() {
    const std::uint64_t wanted = std::min(unseen, request.count - done);
    if (wanted == 0) return answer(Count{done});
    request.scan.count = static_cast<std::uint32_t>(std::min<std::uint64_t>(wanted, limits::slice));
    parts.scan(request.scan, then(&BulkAction::scanned));
  }

  void scanned(Reply&& reply) {
    const JobPage& page = std::get<JobPage>(reply);
    request.scan.cursor = page.cursor;
    unseen = page.cursor == 0 ? 0 : unseen - page.jobs.size();
    if (page.jobs.empty()) return scan();
    Bulk bulk{.action = request.action, .only_if = only_if};
    for (const JobInfo& job : page.jobs) bulk.jobs.push_back({job.id});
    parts.client_of(page.jobs.front().id).write(std::move(bulk), then(&BulkAction::acted));
  }

  void acted(Reply&& reply) {
    done += std::get<Count>(reply).jobs;
    scan();
  }
};

}  // namespace

void act_on_jobs(QueueParts& parts, ActOnJobs request, FeatureLevel level, Answer answer) {
  if (!request.scan.queue) return answer(Error{ErrorCode::invalid, "a bulk action needs a queue"});
  if (auto refusal = check(Configure{*request.scan.queue})) return answer(std::move(*refusal));
  if (request.scan.statuses.empty()) {
    for (std::size_t status = 0; status < status_count; ++status)
      request.scan.statuses.push_back(static_cast<Status>(status));
  }
  const std::string queue = *request.scan.queue;
  const auto action = std::make_shared<BulkAction>(parts, std::move(request), std::move(answer));
  const ScanJobs& scan = action->request.scan;
  if (level >= 3) action->only_if = Bulk::Condition{scan.statuses, scan.filter};
  parts.show(queue, action->then(&BulkAction::counted));
}

}  // namespace muster::runtime
