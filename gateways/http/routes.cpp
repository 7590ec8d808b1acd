// Every route under /v1. form.hpp and shape.hpp explain the notation.

#include "gateways/http/routes.hpp"

#include <array>

#include "gateways/web/message.hpp"

namespace muster::http {
namespace {

struct RouteRow {
  std::string_view name;
  std::string_view request;
  std::string_view form;
  std::string_view shape;
  Manner manner = Manner::finds;
};

// clang-format off
constexpr auto route_rows = std::to_array<RouteRow>({
    {"addJob", "POST /queues/{queue}/jobs", "ADDJOB {queue} {body} 0 ...", "id", Manner::creates},
    {"listJobs", "GET /jobs", "JSCAN {cursor:n?} REPLY brief ...", "cursor jobs[...]"},
    {"redriveJobs", "POST /jobs/redrive", "REDRIVE {ids:id*}", "count"},
    {"cancelJobs", "POST /jobs/cancel", "CANCEL {ids:id*}", "count"},
    {"deleteJobs", "POST /jobs/delete", "DELJOB {ids:id*}", "count"},
    {"ackJobs", "POST /jobs/ack", "ACKJOB {ids:id*}", "count"},
    {"nackJobs", "POST /jobs/nack", "NACK {ids:id*}", "count"},
    {"enqueueJobs", "POST /jobs/enqueue", "ENQUEUE {ids:id*}", "count"},
    {"dequeueJobs", "POST /jobs/dequeue", "DEQUEUE {ids:id*}", "count"},
    {"getJob", "GET /jobs/{id}", "SHOW {id}", "..."},
    {"getHistory", "GET /jobs/{id}/history", "HISTORY {id}", "events[...]"},
    {"awaitResult", "GET /jobs/{id}/result", "WAITJOB {id} {timeout:ms=30000}", "status outcome", Manner::waits},
    {"signalJob", "POST /jobs/{id}/signals/{signal}", "SIGNAL {id} {signal} {payload?}"},
    {"rewindJob", "POST /jobs/{id}/rewind", "REDRIVE {id} FROM {from}", "count"},

    {"listQueues", "GET /queues", "QSCAN {cursor:n?} REPLY all ...", "cursor queues[...]"},
    {"rankQueues", "GET /queue-ranking", "QTOP ...", "..."},
    {"getTrend", "GET /queue-trend", "QTREND ...", "samples[at ready running in-per-minute out-per-minute oldest-ready-ms]"},
    {"getQueue", "GET /queues/{queue}", "QSTAT {queue}", "..."},
    {"getQueueLength", "GET /queues/{queue}/length", "QLEN {queue}", "length"},
    {"peekQueue", "GET /queues/{queue}/peek", "QPEEK {queue} {count:n=10}", "jobs[queue id body]"},
    {"getQueueSettings", "GET /queues/{queue}/settings", "QCONFIG {queue}", "..."},
    {"configureQueue", "PATCH /queues/{queue}/settings", "QCONFIG {queue} {settings}"},
    {"pauseQueue", "PUT /queues/{queue}/pause", "PAUSE {queue} {pause}", "pause"},
    {"redriveQueue", "POST /queues/{queue}/redrive", "REDRIVE QUEUE {queue} ...", "count"},
    {"cancelQueue", "POST /queues/{queue}/cancel", "CANCEL QUEUE {queue} ...", "count"},

    {"leaseJobs", "POST /leases", "GETJOB WITHLEASE WITHDETAILS NOHANG!timeout ... FROM {queues*}", "jobs[queue id body ...]", Manner::lists},
    {"heartbeat", "POST /leases/heartbeat", "HEARTBEAT {leases*}", "left-ms[]"},
    {"extendLease", "POST /leases/{token}/extend", "WORKING {token} ...", "seconds"},
    {"finishJob", "POST /leases/{token}/finish", "FINISH {token} ..."},
    {"failJob", "POST /leases/{token}/fail", "FAIL {token} ...", "status"},
    {"releaseJob", "POST /leases/{token}/release", "RELEASE {token} ..."},

    {"getStep", "GET /leases/{token}/steps/{name}", "STEPGET {token} {name}", "value"},
    {"setStep", "PUT /leases/{token}/steps/{name}", "STEPSET {token} {name} {value:payload} ...", "value"},
    {"checkpoint", "POST /leases/{token}/steps/{name}/checkpoint", "CHECKPOINT {token} {name} {value:payload} ..."},
    {"failStep", "POST /leases/{token}/steps/{name}/fail", "STEPFAIL {token} {name} {attempts:n} ...", "status"},
    {"sleep", "POST /leases/{token}/steps/{name}/sleep", "SLEEP {token} {name} {duration:d}"},
    {"awaitSignal", "POST /leases/{token}/steps/{name}/await", "AWAIT {token} {name} ...", "payload", Manner::waits},
    {"spawnChild", "POST /leases/{token}/steps/{name}/spawn", "SPAWN {token} {name} {queue} {body} ...", "id", Manner::creates},
    {"joinChildren", "POST /leases/{token}/steps/{name}/join", "JOIN {token} {name} ...", "children[name id status outcome]"},
    {"addUndo", "POST /leases/{token}/steps/{name}/undo", "UNDO {token} {name} {queue} {body} ..."},

    {"listSchedules", "GET /cron", "CRON LIST", "schedules[...]"},
    {"setSchedule", "PUT /cron/{name}", "CRON SET {name} {expr} {queue} {body} ..."},
    {"deleteSchedule", "DELETE /cron/{name}", "CRON DEL {name}", "count"},
    {"listCronTimes", "GET /cron-times", "CRON NEXT {expr} ...", "times[]"},

    {"listTopics", "GET /topics", "TSCAN {cursor:n?} ...", "cursor topics[]"},
    {"getTopic", "GET /topics/{topic}", "TSTAT {topic}", "..."},
    {"getTopicSettings", "GET /topics/{topic}/settings", "TCONFIG {topic}", "..."},
    {"configureTopic", "PATCH /topics/{topic}/settings", "TCONFIG {topic} {settings}"},
    {"addRecord", "POST /topics/{topic}/records", "TADD {topic} {body} ...", "partition offset", Manner::creates},
    {"addRecords", "POST /topics/{topic}/batches", "TBATCH {topic} ... BODIES {bodies:payload*}", "partition offset", Manner::creates},
    {"readRecords", "GET /topics/{topic}/partitions/{partition}/records", "TREAD {topic} {partition:n} {offset=earliest!time} [TIME time] ...", "records[partition offset key body time-ms]"},
    {"streamRecords", "GET /topics/{topic}/partitions/{partition}/events", "TREAD {topic} {partition:n} {offset=latest}", "partition offset key body time-ms", Manner::streams},
    {"subscribe", "PUT /topics/{topic}/subscriptions/{queue}", "TSUBSCRIBE {topic} {queue} ..."},
    {"unsubscribe", "DELETE /topics/{topic}/subscriptions/{queue}", "TUNSUBSCRIBE {topic} {queue}"},
    {"deleteGroup", "DELETE /topics/{topic}/groups/{group}", "TDELGROUP {topic} {group}", "count"},
    {"seekGroup", "POST /topics/{topic}/groups/{group}/seek", "TSEEK {topic} {group} {to?} [TIME time] [OFFSET n n]"},
    {"joinGroup", "PUT /topics/{topic}/groups/{group}/members/{member}", "TJOIN {topic} {group} {member} ...", "generation partitions[]"},
    {"leaveGroup", "DELETE /topics/{topic}/groups/{group}/members/{member}", "TLEAVE {topic} {group} {member}"},
    // A client's requests share no connection for sure, so a poll cannot go on from the last.
    {"pollGroup", "POST /topics/{topic}/groups/{group}/members/{member}/poll", "TPOLL {topic} {group} {member} REWIND ...", "generation records[partition offset key body time-ms]"},
    {"commitOffset", "POST /topics/{topic}/groups/{group}/members/{member}/commit", "TCOMMIT {topic} {group} {member} {generation:n} {partition:n} {offset:n}"},

    {"getInfo", "GET /info", "INFO", "#"},
    {"getCluster", "GET /cluster", "CLUSTER STATUS", "$"},
    {"removeNode", "DELETE /cluster/nodes/{node}", "CLUSTER REMOVE {node}"},
    {"getTree", "GET /tree", "TREE", "nodes$"},
    {"restartActor", "POST /tree/restart", "RESTART {path}"},
});
// clang-format on

std::vector<Route> read_routes() {
  std::vector<Route> all;
  for (const RouteRow& row : route_rows) {
    const auto request = split_terms(row.request);
    const std::string path = "/v1" + std::string{request.back()};
    all.push_back({row.name, request.front(), path, Request{.target = path}.segments(),
                   read_form(row.form), read_shape(row.shape), row.manner});
  }
  return all;
}

}  // namespace

std::span<const Route> routes() {
  static const std::vector<Route> all = read_routes();
  return all;
}

}  // namespace muster::http
