#include "cli/apply/plan.hpp"

#include <fmt/core.h>

#include <set>

#include "cli/jobs/cron.hpp"
#include "protocol/operations/node.hpp"

namespace muster::cli {
namespace {

/// Each is a list of names and values, in which a name that is missing has none.
std::vector<Difference> differences_of(const auto& present, const auto& wanted) {
  std::vector<Difference> all;
  all.reserve(wanted.size());
  for (const auto& [name, value] : wanted) all.push_back({std::string{name}, "", value});
  for (const auto& [name, value] : present) {
    const auto found = std::ranges::find(all, name, &Difference::setting);
    (found != all.end() ? *found : all.emplace_back(Difference{std::string{name}})).from = value;
  }
  std::erase_if(all, [](const Difference& each) { return each.from == each.to; });
  return all;
}

NamedValues limit_fields(const runtime::TenantLimits& limits) {
  return {{"concurrency", limits.concurrency ? std::to_string(*limits.concurrency) : ""},
          {"rate", limits.rate ? to_string(*limits.rate) : ""}};
}

/// The settings that are a queue's attributes in SQS stay as they are, unless the file has them.
runtime::QueueSettings with_attributes(const runtime::QueueSettings& given,
                                       const runtime::QueueSettings& present) {
  runtime::QueueSettings all{.lease = present.lease,
                             .attempts = present.attempts,
                             .dedup_window = present.dedup_window,
                             .dead_letter_queue = present.dead_letter_queue};
  merge(all, given);
  return all;
}

/// What cannot go back stays as it is, unless the file has it.
runtime::QueueSettings wanted_settings(runtime::QueueSettings wanted,
                                       const runtime::QueueSettings& present) {
  namespace defaults = runtime::defaults;
  if (!wanted.shards) wanted.shards = present.shards;
  if (!wanted.actors) wanted.actors = present.actors;
  // A setting cannot be unset, so a default that gives way to another setting is spelled out.
  if (!wanted.max_run && wanted.lease > defaults::max_run) wanted.max_run = wanted.lease;
  if (!wanted.backoff_max && wanted.backoff_min > defaults::backoff_max)
    wanted.backoff_max = wanted.backoff_min;
  if (!wanted.backoff_min && wanted.backoff_max)
    wanted.backoff_min = std::min(shortest_backoff_of(wanted), *wanted.backoff_max);
  return wanted;
}

class ChangePlanner {
 public:
  explicit ChangePlanner(Pipelines& pipelines) : pipelines_(pipelines) {}

  ApplyPlan plan(const Declarations& file) && {
    read_each(protocol::get_queue, file.queues, &DeclaredQueue::name, &ChangePlanner::note_queue);
    read_each(protocol::get_queue_settings, file.queues, &DeclaredQueue::name,
              &ChangePlanner::plan_queue);
    read_each(protocol::list_tenants, with_tenants_, &DeclaredQueue::name,
              &ChangePlanner::plan_tenants);
    if (!widened_.empty())
      shards_ = pipelines_.client().call(protocol::get_cluster, {}).shards.size();
    read_each(protocol::get_queue, widened_, &DeclaredQueue::name, &ChangePlanner::check_widening);
    read_each(protocol::get_topic, file.topics, &DeclaredTopic::name, &ChangePlanner::plan_topic);
    read_each(
        protocol::get_schedule, file.schedules,
        [](const DeclaredSchedule& each) { return each.schedule.name; },
        &ChangePlanner::plan_schedule);
    check_zones();
    if (!conflicts_.empty()) throw Failure{list_faults(conflicts_) + "\nNothing was changed."};
    return std::move(plan_);
  }

 private:
  /// Asks about each entry by its name, and has `compare` look at the answer.
  template <class Request, class Reply, class Entry>
  void read_each(const protocol::Spec<Request, Reply>& spec, const std::vector<Entry>& entries,
                 auto name_of, void (ChangePlanner::*compare)(const Entry&, const Reply&)) {
    pipelines_.call_each(
        spec, entries, [&](const Entry& entry) { return Request{std::invoke(name_of, entry)}; },
        [&](const Entry& entry, runtime::Result<Reply> reply) {
          reply ? (this->*compare)(entry, *reply)
                : conflict(entry.place, client::describe(reply.error()));
        });
  }

  void note_queue(const DeclaredQueue& queue, const std::optional<runtime::QueueInfo>& present) {
    if (present && present->declared) of_sqs_.insert(queue.name);
  }

  void plan_queue(const DeclaredQueue& queue, const runtime::QueueInfo& present) {
    const runtime::QueueSettings wanted = wanted_settings(
        of_sqs_.contains(queue.name) ? with_attributes(queue.settings, present.settings)
                                     : queue.settings,
        present.settings);
    const bool widens = wanted.width() > present.settings.width();
    if (*present.settings.actors && !*wanted.actors)
      return conflict(queue.place, "a queue of actors stays one");
    if (wanted.width() > 1 && queue.tenants && !queue.tenants->empty())
      return conflict(queue.place, "the tenants of a queue on several shards cannot have limits");
    if (const auto error = check_width(present, wanted.width(), UINT16_MAX))
      return conflict(queue.place, error->message);
    if (const auto error = check(runtime::Configure{queue.name, wanted}))
      return conflict(queue.place, error->message);
    if (queue.tenants || widens) with_tenants_.push_back(queue);
    if (widens) widened_.push_back(queue);

    const auto values = describe(wanted);
    auto differences = differences_of(describe(present.settings), values);
    if (differences.empty()) return;
    protocol::ConfigureQueue request{queue.name};
    for (const auto& [name, value] : values) {
      // One that is given may equal a default which `actors` is about to change.
      if (std::ranges::count(queue.given, name) > 0 ||
          std::ranges::count(differences, name, &Difference::setting) > 0)
        request.changes.given.emplace_back(name, value);
    }
    plan_.queues.push_back(
        {{queue.place, "queue", queue.name, "", std::move(differences)}, std::move(request)});
  }

  void plan_tenants(const DeclaredQueue& queue, const runtime::TenantList& present) {
    if (!queue.tenants) {
      if (!present.tenants.empty())
        conflict(queue.place, "shards cannot grow while tenants have limits of their own");
      return;
    }
    const auto change = [&](const std::string& tenant, const runtime::TenantLimits& from,
                            const runtime::TenantLimits& to) {
      if (from == to) return;
      plan_.tenants.push_back({{queue.place, "tenant", tenant, queue.name,
                                differences_of(limit_fields(from), limit_fields(to))},
                               {queue.name, tenant, to}});
    };
    // Those that go make room for those that come.
    std::map<std::string, runtime::TenantLimits> kept;
    for (const runtime::TenantInfo& tenant : present.tenants) {
      if (queue.tenants->contains(tenant.name)) {
        kept[tenant.name] = tenant.limits;
      } else {
        change(tenant.name, tenant.limits, {});
      }
    }
    for (const auto& [tenant, limits] : *queue.tenants) change(tenant, kept[tenant], limits);
  }

  void check_widening(const DeclaredQueue& queue,
                      const std::optional<runtime::QueueInfo>& present) {
    if (const auto error =
            check_width(present.value_or(runtime::QueueInfo{}), queue.settings.width(),
                        static_cast<runtime::ShardId>(shards_)))
      conflict(queue.place, error->message);
  }

  void plan_topic(const DeclaredTopic& topic, const std::optional<protocol::TopicReport>& report) {
    const runtime::TopicInfo present = report ? report->topic : runtime::TopicInfo{};
    runtime::TopicSettings wanted = topic.settings;
    if (!wanted.partitions) wanted.partitions = present.settings.partitions;
    if (!wanted.dedup_window && present.declared)
      wanted.dedup_window = present.settings.dedup_window;
    const bool has_had_records =
        std::ranges::any_of(present.partitions, [](const auto& each) { return each.end > 0; });
    if (has_had_records && wanted.width() != present.settings.width()) {
      return conflict(topic.place,
                      fmt::format("its partitions were fixed at its first record, and it has {}",
                                  present.settings.width()));
    }
    auto differences = differences_of(describe_topic(present.settings), describe_topic(wanted));
    if (!differences.empty()) {
      protocol::ChangeTopic request{topic.name};
      for (const Difference& each : differences)
        request.changes.given.emplace_back(each.setting, each.to);
      plan_.topics.push_back(
          {{topic.place, "topic", topic.name, "", std::move(differences)}, std::move(request)});
    }
    plan_subscriptions(topic, present);
  }

  void plan_subscriptions(const DeclaredTopic& topic, const runtime::TopicInfo& present) {
    std::map<std::string, std::string> others;  // With their filters.
    for (const runtime::SubscriptionInfo& each : present.subscriptions)
      others[each.queue] = *each.filter;
    for (runtime::Subscribe each : topic.subscriptions) {
      const auto known = others.extract(each.queue);
      std::vector<Difference> differences;
      if (!known) differences.push_back({"from", "", each.from_earliest ? "earliest" : "latest"});
      if (const std::string filter = known ? known.mapped() : "";
          filter != *each.filter && (each.filter || !present.declared))
        differences.push_back({"filter", filter, each.filter.edit()});
      if (differences.empty()) continue;
      plan_.subscriptions.push_back(
          {{topic.place, "subscription", each.queue, topic.name, std::move(differences)}, each});
    }
    if (topic.subscriptions.size() + others.size() > runtime::limits::subscriptions)
      conflict(topic.place,
               fmt::format("it would have over {} subscriptions", runtime::limits::subscriptions));
    for (const auto& [queue, filter] : others) {
      plan_.remarks.push_back(
          fmt::format("{}: it also feeds queue '{}', until `muster topic unsubscribe` ends that",
                      topic.place, runtime::printable(queue)));
    }
  }

  void plan_schedule(const DeclaredSchedule& declared,
                     const std::optional<protocol::ScheduleReport>& present) {
    const runtime::Schedule& schedule = declared.schedule;
    auto differences = differences_of(
        present ? schedule_fields(present->schedule, present->options) : NamedValues{},
        schedule_fields(schedule, protocol::option_values(schedule.job.options)));
    if (differences.empty()) return;
    plan_.schedules.push_back(
        {{declared.place, "schedule", schedule.name, "", std::move(differences)}, {schedule}});
  }

  /// Only the server knows which it has.
  void check_zones() {
    std::set<std::string> asked;
    for (const auto& planned : plan_.schedules) {
      const runtime::Schedule& schedule = planned.request.schedule;
      if (!asked.insert(schedule.zone).second) continue;
      auto times = pipelines_.client().try_call(protocol::list_cron_times,
                                                {schedule.expression, schedule.zone});
      if (!times) conflict(planned.place, client::describe(times.error()));
    }
  }

  void conflict(const std::string& place, const std::string& cause) {
    conflicts_.push_back(place + ": " + cause);
  }

  Pipelines& pipelines_;
  ApplyPlan plan_;
  std::vector<std::string> conflicts_;
  std::set<std::string> of_sqs_;
  // The queues that need a closer look.
  std::vector<DeclaredQueue> with_tenants_;
  std::vector<DeclaredQueue> widened_;
  std::size_t shards_ = 0;  ///< Of the cluster.
};

}  // namespace

ApplyPlan plan_changes(Pipelines& pipelines, const Declarations& file) {
  return ChangePlanner{pipelines}.plan(file);
}

}  // namespace muster::cli
