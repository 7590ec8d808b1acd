#include "protocol/operations/workers.hpp"

#include <array>

#include "protocol/table.hpp"

namespace muster::protocol {
namespace {

void reply_worker(ReplyVisitor& out, runtime::WorkerInfo& info) {
  runtime::WorkerReport& worker = info.worker;
  out.record();
  out.field("name", worker.name);
  out.field("kind", worker.kind);
  out.field("host", worker.host);
  out.field("pid", worker.pid);
  out.list("queues", worker.queues);
  out.field("match", worker.match);
  out.list("topics", worker.topics);
  out.field("slots", worker.slots);
  out.field("running", worker.running);
  out.field("draining", worker.draining);
  out.time<runtime::Millis>("since", info.since);
  out.field("silent-ms", info.silent);
}

}  // namespace

constexpr Spec<runtime::CheckIn, runtime::WorkerOrders> check_in{
    {.command = "CHECKIN",
     .summary = "Say that a worker is there, and learn whether it is to drain",
     .roles = workers,
     .scope = Scope::named,
     .route = {"checkIn", "PUT /workers/{name}"},
     .repeatable = true},
    [](Parameters& in, runtime::CheckIn& request) {
      runtime::WorkerReport& worker = request.worker;
      in.argument<Name>("name", "the worker's name", worker.name);
      in.option<Number<1>>("INSTANCE n", request.instance);
      in.option<Text>("KIND text", worker.kind);
      in.option<Text>("HOST name", worker.host);
      in.option<Number<0, UINT32_MAX>>("PID n", worker.pid);
      in.option<Number<1, UINT32_MAX>>("SLOTS n", worker.slots);
      in.option<Number<0, UINT32_MAX>>("RUNNING n", worker.running);
      in.flag("DRAINING", worker.draining);
      in.flag("LEAVE", request.leaving);
      in.flag("MATCH", worker.match);
      in.option<Text>("QUEUE queue", worker.queues)
          .many()
          .naming(worker.match ? Names::glob : Names::queue);
      in.option<Name>("TOPIC topic", worker.topics).many().naming(Names::queue);
    },
    [](ReplyVisitor& out, runtime::WorkerOrders& orders) {
      out.tuple();
      out.field("drain", orders.drain);
      out.field("next-ms", orders.next);
    }};

constexpr Spec<Empty, std::vector<runtime::WorkerInfo>> list_workers{
    {.command = "WORKERS",
     .summary = "List the workers",
     .roles = readers,
     .scope = Scope::named,
     .route = {"listWorkers", "GET /workers"}},
    no_parameters,
    [](ReplyVisitor& out, std::vector<runtime::WorkerInfo>& all) {
      out.list("workers", all, reply_worker);
    },
    by_planner};

constexpr Spec<runtime::DrainWorker, runtime::Count> drain_worker{
    {.command = "DRAIN",
     .summary = "Have a worker finish its jobs and stop",
     .route = {"drainWorker", "POST /workers/{name}/drain"}},
    [](Parameters& in, runtime::DrainWorker& drain) {
      in.argument<Name>("name", "the worker's name", drain.name);
    },
    reply_count};

constexpr auto worker_specs =
    std::to_array<const AnySpec*>({&check_in, &list_workers, &drain_worker});
constexpr Group worker_operations{"workers", worker_specs};

}  // namespace muster::protocol
