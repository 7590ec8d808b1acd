#include "gateways/http/metrics.hpp"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <map>
#include <memory>

#include "gateways/planners/reports.hpp"
#include "protocol/operations/topic_replies.hpp"
#include "runtime/model/limits.hpp"

namespace muster::http {
namespace {

using web::Pairs;

// docs/monitoring.md says what happens at each of these bounds.
/// With more queues, a scrape makes do with a recent reading of the census, and asks for no new
/// one.
constexpr std::size_t freshly_metered_queues = 10'000;

// Of each kind of label in the metrics.
constexpr std::size_t metered_queues = 500;
constexpr std::size_t metered_topics = 100;
constexpr std::size_t metered_readers = 20;  ///< Groups, and subscriptions, of one topic.

double amount(auto number) { return static_cast<double>(number); }
double seconds(std::chrono::duration<double> time) { return time.count(); }

/// A label must be UTF-8.
std::string label_of(std::string_view name) {
  return runtime::printable(name, runtime::limits::name_bytes);
}

prometheus::ClientMetric& add_metric(prometheus::MetricFamily& family, const Pairs& labels) {
  prometheus::ClientMetric& metric = family.metric.emplace_back();
  for (const auto& [label, text] : labels) metric.label.push_back({label, text});
  return metric;
}

/// The serializer adds the bucket without a bound.
prometheus::ClientMetric::Histogram cumulated(const runtime::Histogram& times) {
  prometheus::ClientMetric::Histogram out{times.count(), amount(times.sum_micros) / 1e6};
  std::uint64_t count = 0;
  for (std::size_t i = 0; i < runtime::bucket_bounds.size(); ++i)
    out.bucket.push_back({count += times.buckets.at(i), seconds(runtime::bucket_bounds.at(i))});
  return out;
}

class Scrape {
 public:
  /// A series starts at zero. One whose name ends in "_total" is a counter.
  double& series(const std::string& name, std::string_view help, const Pairs& labels = {}) {
    Family& family = families_[name];
    family.help = help;
    return family.series[labels];
  }

  void histogram(const std::string& name, std::string_view help, const Pairs& labels,
                 const runtime::Histogram& times) {
    Family& family = families_[name];
    family.help = help;
    family.histograms[labels] = times;
  }

  [[nodiscard]] web::Response page() const {
    std::vector<prometheus::MetricFamily> all;
    for (const auto& [name, family] : families_) {
      prometheus::MetricFamily& out = all.emplace_back();
      out.name = name;
      out.help = family.help;
      out.type = !family.histograms.empty() ? prometheus::MetricType::Histogram
                 : name.ends_with("_total") ? prometheus::MetricType::Counter
                                            : prometheus::MetricType::Gauge;
      for (const auto& [labels, value] : family.series) {
        prometheus::ClientMetric& metric = add_metric(out, labels);
        metric.counter.value = metric.gauge.value = value;
      }
      for (const auto& [labels, times] : family.histograms)
        add_metric(out, labels).histogram = cumulated(times);
    }
    return {.body = prometheus::TextSerializer{}.Serialize(all),
            .type = "text/plain; version=0.0.4; charset=utf-8"};
  }

 private:
  struct Family {
    std::string_view help;
    std::map<Pairs, double> series;
    std::map<Pairs, runtime::Histogram> histograms;
  };

  std::map<std::string, Family> families_;
};

void meter_process(Scrape& scrape, const protocol::NodeInfo& info) {
  scrape.series("muster_build_info", "The version and the id of this node",
                {{"node", info.node_id}, {"version", info.version}}) = 1;
  scrape.series("process_resident_memory_bytes", "Resident memory") = amount(info.resident_bytes);
  scrape.series("process_cpu_seconds_total", "User and system time") =
      seconds(info.user_time + info.system_time);
}

void meter_cluster(Scrape& scrape, const protocol::ClusterReport& cluster,
                   const std::string& self) {
  for (const bool up : {true, false}) {
    scrape.series("muster_nodes", "Members, as this node sees them",
                  {{"state", up ? "up" : "down"}}) =
        amount(std::ranges::count(cluster.nodes, up, &protocol::ClusterReport::Node::up));
  }
  for (const auto& shard : cluster.shards) {
    const Pairs labels{{"shard", std::to_string(shard.id)}};
    scrape.series("muster_shard_has_leader", "Whether this node knows the shard's leader", labels) =
        amount(!shard.leader.empty());
    scrape.series("muster_shard_is_leader", "Whether this node leads the shard", labels) =
        amount(shard.leader == self);
    scrape.series("muster_shard_voters", "Copies of the shard that vote", labels) =
        amount(shard.voters.size());
  }
}

std::uint64_t restarts_within(const protocol::Branch& branch) {
  std::uint64_t restarts = branch.restarts;
  for (const protocol::Branch& child : branch.children) restarts += restarts_within(child);
  return restarts;
}

void meter_tree(Scrape& scrape, const protocol::Branch& root) {
  for (const protocol::Branch& child : root.children) {
    // It falls when a supervisor is rebuilt, which to Prometheus is a counter's reset.
    scrape.series("muster_restarts_total", "Restarts in one branch of this node's tree",
                  {{"branch", child.path.substr(child.path.rfind('/') + 1)}}) +=
        amount(restarts_within(child));
  }
}

void meter_timings(Scrape& scrape, const std::string& queue, const runtime::Timings& timings) {
  const Pairs labels{{"queue", queue}};
  scrape.histogram("muster_job_wait_seconds", "From being ready to being fetched", labels,
                   timings.wait);
  scrape.histogram("muster_job_run_seconds", "From being fetched to the end of that lease", labels,
                   timings.run);
  for (const runtime::Status outcome : runtime::outcomes) {
    scrape.series("muster_jobs_finished_total", "Jobs that have finished, by their outcome",
                  {{"queue", queue}, {"status", std::string{name(outcome)}}}) +=
        amount(timings[outcome]);
  }
  scrape.series("muster_job_failures_total", "Attempts that have failed, crashed or lapsed",
                labels) += amount(timings.failed_attempts);
}

void meter_gauges(Scrape& scrape, const protocol::RankedQueue& queue) {
  const std::string label = label_of(queue.name);
  const Pairs labels{{"queue", label}};
  for (const runtime::Status status : protocol::all_statuses) {
    scrape.series("muster_queue_jobs", "Jobs by status; the ready ones are the backlog",
                  {{"queue", label}, {"status", std::string{name(status)}}}) +=
        amount(queue.counts[status]);
  }
  double& oldest = scrape.series("muster_queue_oldest_ready_seconds",
                                 "How long the first ready job has been ready", labels);
  oldest = std::max(oldest, seconds(queue.vitals.oldest_ready));
  scrape.series("muster_queue_waiting_fetches", "Fetches that wait on this node", labels) +=
      amount(queue.blocked);
  if (label.empty()) return;  // A sum over changing queues is no counter.
  scrape.series("muster_queue_jobs_in_total", "Times that a job became ready", labels) +=
      amount(queue.jobs_in);
  scrape.series("muster_queue_jobs_out_total", "Times that a job was fetched", labels) +=
      amount(queue.jobs_out);
  scrape.series("muster_queue_paused", "Whether its input or its output is paused", labels) =
      amount(queue.pause != runtime::Pause{});
  scrape.series("muster_queue_workers", "Workers that take its jobs", labels) =
      amount(queue.workers);
  scrape.series("muster_queue_worker_slots", "Jobs that those can run at once", labels) =
      amount(queue.slots);
  meter_timings(scrape, label, queue.timings);
}

/// The queues that are not named are summed up under an empty name.
void meter_queues(Scrape& scrape, const protocol::Ranking& ranking) {
  protocol::RankedQueue others{.blocked = ranking.blocked,
                               .counts = ranking.counts,
                               .vitals = {.oldest_ready = ranking.later_oldest_ready}};
  for (const protocol::RankedQueue& queue : ranking.queues) {
    meter_gauges(scrape, queue);
    others.blocked -= queue.blocked;
    for (const runtime::Status status : protocol::all_statuses)
      others.counts[status] -= queue.counts[status];
  }
  if (ranking.matching > ranking.queues.size()) meter_gauges(scrape, others);
}

/// The lag and the name of each group, or each subscription.
using Lags = std::vector<std::pair<std::uint64_t, std::string_view>>;

void meter_lag(Scrape& scrape, const std::string& topic, const std::string& kind, const char* label,
               Lags lags) {
  std::ranges::stable_sort(lags, std::greater{}, &Lags::value_type::first);
  std::size_t count = 0;
  for (const auto& [lag, name] : lags) {
    scrape.series("muster_topic_" + kind + "_lag_records", "Records that have yet to be read",
                  {{"topic", topic}, {label, ++count <= metered_readers ? label_of(name) : ""}}) +=
        amount(lag);
  }
}

void meter_topic(Scrape& scrape, const runtime::TopicInfo& topic) {
  const std::string label = label_of(topic.name);
  scrape.series("muster_topic_records", "Records that are kept", {{"topic", label}}) +=
      amount(protocol::records_in(topic));
  scrape.series("muster_topic_bytes", "Their size", {{"topic", label}}) +=
      amount(protocol::bytes_in(topic));
  Lags groups;
  for (const auto& group : topic.groups)
    groups.emplace_back(protocol::group_lag(topic, group), group.name);
  meter_lag(scrape, label, "group", "group", std::move(groups));
  Lags subscriptions;
  for (const auto& each : topic.subscriptions) subscriptions.emplace_back(each.lag, each.queue);
  meter_lag(scrape, label, "subscription", "queue", std::move(subscriptions));
}

/// The turns of one scrape, in their order.
class Gatherer : public std::enable_shared_from_this<Gatherer> {
 public:
  explicit Gatherer(std::function<void(web::Response)> done) : done_(std::move(done)) {}

  void take_trees(gateway::Responder& response, const std::vector<protocol::TreeOfNode>& trees) {
    const gateway::Host& host = response.host;
    meter_process(scrape_, report_node(host));
    meter_cluster(scrape_, report_cluster(host), host.node_id);
    for (const protocol::TreeOfNode& tree : trees) {
      if (tree.node == host.node_id) meter_tree(scrape_, tree.root);
    }
    ask(response, {protocol::to_operation(runtime::CountAll{})}, &Gatherer::take_totals);
  }

 private:
  void ask(gateway::Responder& response, std::vector<runtime::Operation> operations,
           void (Gatherer::*next)(gateway::Responder&)) {
    response.follow_with = std::move(operations);
    response.then = std::bind_front(next, shared_from_this());
  }

  /// If not every shard has answered, the scrape ends with what it has.
  bool goes_on(bool available) {
    scrape_.series("muster_available", "Whether every shard answered this scrape") =
        amount(available);
    if (!available) done_(scrape_.page());
    return available;
  }

  void take_totals(gateway::Responder& response) {
    const auto* totals = std::get_if<runtime::Totals>(&response.replies.front());
    if (!goes_on(totals != nullptr && response.host.census)) return;
    queues_ = totals->queues;
    const std::chrono::minutes max_age{queues_ <= freshly_metered_queues ? 0 : 1};
    await_ranking(response, {.figure = "load", .count = metered_queues, .max_age = max_age},
                  std::bind_front(&Gatherer::take_ranking, shared_from_this()));
  }

  void take_ranking(gateway::Responder& response, runtime::Result<protocol::Ranking> ranking) {
    if (!goes_on(static_cast<bool>(ranking))) return;
    scrape_.series("muster_queues", "Queues") = amount(queues_);
    meter_queues(scrape_, *ranking);
    ask(response, {protocol::to_operation(runtime::ScanTopics{})}, &Gatherer::take_topic_names);
  }

  void take_topic_names(gateway::Responder& response) {
    if (const auto* page = runtime::topic_reply<runtime::TopicPage>(response.replies.front())) {
      for (const std::string& topic : page->topics) {
        if (chosen_.size() < metered_topics)
          chosen_.push_back(protocol::to_operation(runtime::ShowTopic{topic}));
      }
      if (page->cursor != 0 && chosen_.size() < metered_topics)
        return ask(response, {protocol::to_operation(runtime::ScanTopics{page->cursor})},
                   &Gatherer::take_topic_names);
    }
    if (chosen_.empty()) return done_(scrape_.page());
    ask(response, std::move(chosen_), &Gatherer::take_topics);
  }

  void take_topics(gateway::Responder& response) {
    for (runtime::Reply& reply : response.replies) {
      if (const auto* topic = runtime::topic_reply<runtime::TopicInfo>(reply))
        meter_topic(scrape_, *topic);
    }
    done_(scrape_.page());
  }

  std::function<void(web::Response)> done_;
  Scrape scrape_;
  std::uint64_t queues_ = 0;
  std::vector<runtime::Operation> chosen_;
};

}  // namespace

void gather_metrics(gateway::Responder& response, std::function<void(web::Response)> done) {
  await_trees(response,
              std::bind_front(&Gatherer::take_trees, std::make_shared<Gatherer>(std::move(done))));
}

}  // namespace muster::http
