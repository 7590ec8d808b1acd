#include "gateways/http/metrics.hpp"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>

#include "gateways/resp/commands/records.hpp"
#include "gateways/web/limits.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"

namespace muster::http {
namespace {

double amount(const Value& value) {
  double number = 0;
  std::from_chars(value.bytes.data(), value.bytes.data() + value.bytes.size(), number);
  return number;
}

/// A label must be UTF-8.
std::string label_of(const Value& name) {
  return runtime::printable(name.bytes, runtime::limits::name_bytes);
}

class Scrape {
 public:
  /// A series starts at zero. One whose name ends in "_total" is a counter.
  double& series(const std::string& name, std::string_view help, const Pairs& labels = {}) {
    Family& family = families_[name];
    family.help = help;
    return family.series[labels];
  }

  [[nodiscard]] Response response() const {
    std::vector<prometheus::MetricFamily> all;
    for (const auto& [name, family] : families_) {
      prometheus::MetricFamily& out = all.emplace_back();
      out.name = name;
      out.help = family.help;
      out.type = name.ends_with("_total") ? prometheus::MetricType::Counter
                                          : prometheus::MetricType::Gauge;
      for (const auto& [labels, value] : family.series) {
        prometheus::ClientMetric& metric = out.metric.emplace_back();
        for (const auto& [label, text] : labels) metric.label.push_back({label, text});
        metric.counter.value = metric.gauge.value = value;
      }
    }
    return {.body = prometheus::TextSerializer{}.Serialize(all),
            .type = "text/plain; version=0.0.4; charset=utf-8"};
  }

 private:
  struct Family {
    std::string_view help;
    std::map<Pairs, double> series;
  };

  std::map<std::string, Family> families_;
};

void meter_process(Scrape& scrape, const Value& info) {
  scrape.series("muster_build_info", "The version and the id of this node",
                {{"node", info["node_id"].bytes}, {"version", info["muster_version"].bytes}}) = 1;
  scrape.series("process_resident_memory_bytes", "Resident memory") =
      amount(info["used_memory_rss"]);
  scrape.series("process_cpu_seconds_total", "User and system time") =
      amount(info["used_cpu_user"]) + amount(info["used_cpu_sys"]);
}

void meter_cluster(Scrape& scrape, const nlohmann::json& status, const std::string& self) {
  for (const bool up : {true, false}) {
    for (const auto& node : status.at("nodes")) {
      scrape.series("muster_nodes", "Members, as this node sees them",
                    {{"state", up ? "up" : "down"}}) += node.at("up") == up ? 1 : 0;
    }
  }
  for (const auto& shard : status.at("shards")) {
    const Pairs labels{{"shard", shard.at("id").dump()}};
    scrape.series("muster_shard_has_leader", "Whether this node knows the shard's leader", labels) =
        shard.at("leader").is_null() ? 0 : 1;
    scrape.series("muster_shard_is_leader", "Whether this node leads the shard", labels) =
        shard.at("leader") == self ? 1 : 0;
    scrape.series("muster_shard_voters", "Copies of the shard that vote", labels) =
        static_cast<double>(shard.at("voters").size());
  }
}

double restarts_within(const nlohmann::json& entry) {
  auto restarts = entry.at("restarts").get<double>();
  for (const auto& child : entry.at("children")) restarts += restarts_within(child);
  return restarts;
}

void meter_tree(Scrape& scrape, const nlohmann::json& nodes, const std::string& self) {
  for (const auto& node : nodes) {
    if (node.at("node") != self) continue;
    for (const auto& child : node.at("children")) {
      const auto path = child.at("path").get<std::string>();
      // It falls when a supervisor is rebuilt, which to Prometheus is a counter's reset.
      scrape.series("muster_restarts_total", "Restarts in one branch of this node's tree",
                    {{"branch", path.substr(path.rfind('/') + 1)}}) += restarts_within(child);
    }
  }
}

/// The gauges that one queue has, and also the sum of those that are not named.
struct QueueGauges {
  std::array<double, runtime::status_count> jobs{};
  double waiting_fetches = 0;
  double oldest_ready_ms = 0;

  explicit QueueGauges(const Value& figures)
      : waiting_fetches(amount(figures["blocked"])),
        oldest_ready_ms(amount(figures["oldest-ready-ms"])) {
    for (std::size_t i = 0; i < jobs.size(); ++i)
      jobs.at(i) = amount(figures[name(resp::all_statuses.at(i))]);
  }

  void subtract(const QueueGauges& part) {
    for (std::size_t i = 0; i < jobs.size(); ++i) jobs.at(i) -= part.jobs.at(i);
    waiting_fetches -= part.waiting_fetches;
  }
};

void meter_gauges(Scrape& scrape, const QueueGauges& gauges, const std::string& label) {
  const Pairs labels{{"queue", label}};
  for (std::size_t i = 0; i < gauges.jobs.size(); ++i) {
    scrape.series("muster_queue_jobs", "Jobs by status; the ready ones are the backlog",
                  {{"queue", label}, {"status", std::string{name(resp::all_statuses.at(i))}}}) +=
        gauges.jobs.at(i);
  }
  double& oldest = scrape.series("muster_queue_oldest_ready_seconds",
                                 "How long the first ready job has been ready", labels);
  oldest = std::max(oldest, gauges.oldest_ready_ms / 1000);
  scrape.series("muster_queue_waiting_fetches", "Fetches that wait on this node", labels) +=
      gauges.waiting_fetches;
}

void meter_flow(Scrape& scrape, const Value& queue, const std::string& label) {
  const Pairs labels{{"queue", label}};
  scrape.series("muster_queue_jobs_in_total", "Times that a job became ready", labels) +=
      amount(queue["jobs-in"]);
  scrape.series("muster_queue_jobs_out_total", "Times that a job was fetched", labels) +=
      amount(queue["jobs-out"]);
  scrape.series("muster_queue_paused", "Whether its input or its output is paused", labels) =
      queue["pause"].bytes == "none" ? 0 : 1;
}

void meter_queues(Scrape& scrape, const Value& ranking) {
  QueueGauges others{ranking};
  others.oldest_ready_ms = amount(ranking["later-oldest-ready-ms"]);
  const std::vector<Value>& named = ranking["queues"].items;
  for (const Value& queue : named) {
    const std::string label = label_of(queue["name"]);
    const QueueGauges gauges{queue};
    others.subtract(gauges);
    meter_gauges(scrape, gauges, label);
    if (!label.empty())
      meter_flow(scrape, queue, label);  // A sum over changing queues is no counter.
  }
  if (amount(ranking["matching"]) > static_cast<double>(named.size()))
    meter_gauges(scrape, others, "");
}

/// Greatest first.
std::vector<const Value*> by_lag(const Value& readers) {
  std::vector<const Value*> items;
  items.reserve(readers.items.size());
  for (const Value& reader : readers.items) items.push_back(&reader);
  std::ranges::stable_sort(items, std::greater{},
                           [](const Value* reader) { return amount((*reader)["lag"]); });
  return items;
}

void meter_lag(Scrape& scrape, const Value& topic, const std::string& kind, const char* label,
               const char* name_field) {
  std::size_t count = 0;
  for (const Value* reader : by_lag(topic[kind + 's'])) {
    const bool named = ++count <= limits::metered_readers;
    scrape.series("muster_topic_" + kind + "_lag_records", "Records that have yet to be read",
                  {{"topic", label_of(topic["name"])},
                   {label, named ? label_of((*reader)[name_field]) : ""}}) +=
        amount((*reader)["lag"]);
  }
}

void meter_topic(Scrape& scrape, const Value& topic) {
  const Pairs labels{{"topic", label_of(topic["name"])}};
  scrape.series("muster_topic_records", "Records that are kept", labels) +=
      amount(topic["records"]);
  scrape.series("muster_topic_bytes", "Their size", labels) += amount(topic["bytes"]);
  meter_lag(scrape, topic, "group", "group", "name");
  meter_lag(scrape, topic, "subscription", "queue", "queue");
}

/// Follows a page of TSCAN. `chosen` has a TSTAT for each topic of the pages before it.
Step gather_topics(const std::shared_ptr<Scrape>& scrape, const Value& page,
                   std::vector<Words> chosen) {
  if (page.kind == Value::Kind::list) {
    for (const Value& topic : page.items.at(1).items) {
      if (chosen.size() < limits::metered_topics) chosen.push_back({"TSTAT", topic.bytes});
    }
    if (const std::string& cursor = page.items.front().bytes;
        cursor != "0" && chosen.size() < limits::metered_topics) {
      return {.commands = {{"TSCAN", cursor}},
              .then = [scrape, chosen](std::span<const Value> replies) {
                return gather_topics(scrape, replies.front(), chosen);
              }};
    }
  }
  if (chosen.empty()) return {scrape->response()};
  return {.commands = std::move(chosen), .then = [scrape](std::span<const Value> topics) {
            for (const Value& topic : topics) {
              if (topic.kind == Value::Kind::list) meter_topic(*scrape, topic);
            }
            return Step{scrape->response()};
          }};
}

/// Notes whether the reply is one that every shard has had a part in.
bool meter_availability(Scrape& scrape, const Value& reply) {
  const bool available = reply.kind != Value::Kind::error;
  scrape.series("muster_available", "Whether every shard answered this scrape") = available ? 1 : 0;
  return available;
}

/// They come from the census, so a scrape holds only those that it names.
Step gather_queues(const std::shared_ptr<Scrape>& scrape, double queues) {
  const char* max_age = queues <= limits::freshly_metered_queues ? "0" : "1m";
  return {.commands = {{"QTOP", "SORT", "load", "COUNT", std::to_string(limits::metered_queues),
                        "MAXAGE", max_age},
                       {"TSCAN", "0"}},
          .then = [scrape, queues](std::span<const Value> replies) -> Step {
            if (!meter_availability(*scrape, replies[0])) return {scrape->response()};
            scrape->series("muster_queues", "Queues") = queues;
            meter_queues(*scrape, replies[0]);
            return gather_topics(scrape, replies[1], {});
          }};
}

Step meter_node(std::span<const Value> replies) {
  // These three need no other node, so only a token is refused.
  for (const Value& reply : replies.first(3)) {
    if (reply.kind == Value::Kind::error) throw problem_of(reply.bytes);
  }
  const auto scrape = std::make_shared<Scrape>();
  const auto parse = [](std::string_view text) {
    return nlohmann::json::parse(text.begin(), text.end());
  };
  const Value info = info_pairs(replies[0].bytes);
  meter_process(*scrape, info);
  meter_cluster(*scrape, parse(replies[1].bytes), info["node_id"].bytes);
  meter_tree(*scrape, parse(replies[2].bytes), info["node_id"].bytes);

  if (!meter_availability(*scrape, replies[3])) return {scrape->response()};
  return gather_queues(scrape, amount(info_pairs(replies[3].bytes)["registered_queues"]));
}

}  // namespace

Step gather_metrics() {
  return {.commands = {{"INFO", "server", "memory", "cpu"},
                       {"CLUSTER", "STATUS"},
                       {"TREE"},
                       {"INFO", "queues"}},
          .then = meter_node};
}

}  // namespace muster::http
