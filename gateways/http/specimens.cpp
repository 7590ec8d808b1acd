#include "gateways/http/specimens.hpp"

#include "gateways/http/fields.hpp"
#include "gateways/resp/table.hpp"
#include "gateways/server/census.hpp"
#include "runtime/model/packed_records.hpp"

namespace muster::http {
namespace {

/// Every reply that a client can get, with each optional part both set and unset.
std::vector<runtime::Reply> made_up_replies() {
  using namespace runtime;
  const JobInfo fresh;
  const JobInfo ended{
      .status = Status::succeeded, .finished = WallTime{}, .requeue_within = Millis{0}};
  const ScheduleInfo fired{.next = WallTime{}, .last = WallTime{}};
  RecordRun run{.count = 2};
  pack_record(run.packed, {});
  pack_record(run.packed, {.key = "key"});
  const std::vector<Seat> seats{Seat{}, Seat{.holder = "member", .committed = 0}};
  const TopicInfo topic{.partitions = {PartitionInfo{}},
                        .subscriptions = {SubscriptionInfo{}},
                        .groups = {GroupInfo{.members = {"member"}, .seats = seats}}};
  return {Done{},
          Error{},
          Added{},
          Leased{{Grant{}}},
          Renewed{},
          Status{},
          Count{},
          fresh,
          ended,
          QueueInfo{},
          JobPage{},
          JobPage{1, {fresh, ended}},
          QueuePage{},
          QueuePage{1, {QueueInfo{}}},
          Totals{},
          StepValue{},
          Spawned{},
          Joined{{ChildOutcome{.status = Status::succeeded}, ChildOutcome{.status = Status::dead}}},
          Timeline{{Event{}}},
          SchedulePage{0, {ScheduleInfo{}, fired}},
          TopicReply{RecordAdded{}},
          TopicReply{Records{{run}}},
          TopicReply{Assignment{.seats = seats}},
          TopicReply{topic},
          TopicReply{TopicPage{}},
          TopicReply{TopicPage{1, {"topic"}}}};
}

resp::Host made_up_host() {
  using Cluster = actors::ClusterStatus;
  const auto census = std::make_shared<resp::Census>();
  // The second reading makes a sample, and neither grows old.
  for (const runtime::Instant began :
       {runtime::Instant{}, resp::steady_now() + runtime::max_duration})
    census->record({.began = began, .queues = {resp::CountedQueue{runtime::QueueInfo{}}}});
  return {.look_at_cluster =
              [] {
                return Cluster{{Cluster::Member{.id = 1}},
                               {Cluster::Shard{1, {1}, {1}}, Cluster::Shard{}}};
              },
          .all_trees =
              [](const auto& done) {
                const supervisors::TreeEntry root{.children = {supervisors::TreeEntry{}}};
                done({actors::NodeTree{.tree = root}});
              },
          .restart = [](std::string_view, const auto& done) { done(true); },
          .census = census};
}

std::string made_up_value(const Field& field) {
  if (field.name == "token" || field.name == "leases")
    return runtime::to_string(runtime::JobRef{{}, runtime::Fence{1}});
  if (field.kind == Field::Kind::id) return runtime::to_string(runtime::JobId{});
  if (field.name == "node") return runtime::node_name(1);
  if (field.name == "expr") return "@daily";
  return field.name == "pause" ? "none" : "1";
}

resp::Request made_up_request(const Route& route) {
  Members fields;
  for (const Field& field : route.form) {
    if (!field.required) continue;
    fields.emplace_back(field.name, Datum{.raw = made_up_value(field)});
  }
  resp::Request request;
  for (const std::string& word : fill_in(route.form, std::move(fields), "")) {
    request.extend_word(word);
    request.end_word();
  }
  return request;
}

/// What the command writes if the broker gives it this reply: an error, unless it expects that.
Value rehearse(const resp::Request& request, const resp::Host& host, runtime::Reply reply) {
  const resp::Plan plan = resp::plan_request(request, host);
  std::vector<runtime::Reply> replies(plan.operations.size(), reply);
  std::string written;
  resp::Client client;
  resp::Response response{{written, client.protocol}, replies, client, host};
  try {
    plan.respond(response);
  } catch (const std::bad_variant_access&) {
    return {};
  }
  if (response.errand) {
    response.errand([] {});
    response.replies = {&reply, 1};
    plan.respond(response);
  }
  std::string_view unread = written;
  return written.empty() ? Value{} : take_reply(unread);
}

}  // namespace

std::vector<std::string> specimens_of(const Route& route) {
  if (route.shape.empty()) return {"{}"};
  static const std::vector<runtime::Reply> replies = made_up_replies();
  const resp::Host host = made_up_host();
  const resp::Request request = made_up_request(route);
  std::vector<std::string> bodies;
  for (const runtime::Reply& reply : replies) {
    const Value value = rehearse(request, host, reply);
    if (value.kind == Value::Kind::error || value.kind == Value::Kind::null) continue;
    if (route.manner != Manner::streams) {
      bodies.push_back(render(route.shape, value));
      continue;
    }
    for (const Value& event : value.items) bodies.push_back(render(route.shape, event));
  }
  return bodies;
}

}  // namespace muster::http
