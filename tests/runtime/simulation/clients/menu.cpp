#include "tests/runtime/simulation/clients/menu.hpp"

namespace muster::simulation {
namespace {

constexpr auto wide_work = "f-wide";

QueueSettings quick_retries() {
  return {.lease = Menu::lease, .attempts = 4, .backoff_min = 50ms, .backoff_max = 400ms};
}

}  // namespace

Menu::Menu(World& world, const Plan& plan)
    : world_(world),
      plan_(plan),
      features_(world.one_in(6) ? UINT64_MAX : world.draw()),
      partitions_(world.pick<PartitionId>({1, 2, 4})) {
  // The number decides the queue's shard.
  queues_.push_back(fmt::format("f-mail{}", world.below(10)));
  if (world.one_in(2)) queues_.push_back(fmt::format("f-sms{}", world.below(10)));
  if (world.one_in(2)) queues_.emplace_back(wide_work);
}

std::vector<Command> Menu::preparations() {
  std::vector<Command> commands;
  for (const std::string& queue : queues_) commands.emplace_back(Configure{queue, settings(queue)});
  if (has(Feature::dead_letters)) {
    commands.emplace_back(Configure{dead_letters, quick_retries()});
    commands.emplace_back(
        Configure{bulky, {.lease = 200ms, .attempts = 1, .dead_letter_queue = dead_letters}});
  }
  if (has(Feature::events))
    commands.emplace_back(TopicCommand{ConfigureTopic{events_topic, {.partitions = partitions_}}});
  if (has(Feature::messages)) {
    const QueueSettings settings{
        .backoff_min = 50ms, .backoff_max = 400ms, .dedup_window = max_duration};
    commands.emplace_back(MessageCommand{messages, DeclareQueue{is_fifo(), {settings}}});
  }
  if (!has(Feature::topics)) return commands;
  TopicSettings kept{.partitions = partitions_, .dedup_window = max_duration};
  if (sometimes(Feature::retention, 2)) kept.retention = 1500ms;
  if (sometimes(Feature::retention)) kept.retention_bytes = 100;
  commands.emplace_back(TopicCommand{ConfigureTopic{topic, kept}});
  commands.emplace_back(TopicCommand{Subscribe{topic, feed}});
  for (const char* queue : {feed, tap}) commands.emplace_back(Configure{queue, quick_retries()});
  return commands;
}

NewJob Menu::job(std::string body, const Node& node) {
  const Role role = role_of(body);
  const bool of_task = role == Role::child || role == Role::child_task || role == Role::undo;
  NewJob job{world_.pick(queues_), std::move(body)};
  JobOptions& options = job.options;
  Scheduling& scheduling = options.scheduling.edit();
  if (sometimes(Feature::priorities, 2)) scheduling.priority = world_.pick<int>({-1, 1, 2});
  if (sometimes(Feature::tenants, 2)) scheduling.tenant = world_.pick<std::string>({"ada", "bob"});
  if (sometimes(Feature::needs)) scheduling.needs = {{"gpu", 1 + world_.below(2)}};
  // No task may hold a key that a child needs, or the two could wait for each other.
  if (role != Role::child_task && sometimes(Feature::keys, 2))
    scheduling.key = fmt::format("{}{}", of_task ? "inner" : "key", world_.below(2));
  if (!of_task && sometimes(Feature::duplicates, 2)) name_duplicate(job.queue, scheduling, node);
  if (sometimes(Feature::delays, 4)) {
    options.delay = world_.pick<Millis>({100ms, 900ms});
  } else if (sometimes(Feature::delays, 6)) {
    scheduling.at = node.wall() + world_.between(-1s, 2s);
  }
  if (sometimes(Feature::ttl)) options.ttl = world_.pick<Millis>({1s, 3s});
  if (sometimes(Feature::ttl, 6)) {
    options.max_run = world_.pick<Millis>({300ms, 2s});
    if (world_.one_in(2)) options.lease = 0ms;
  }
  return job;
}

Schedule Menu::schedule(int number, const Node& node) {
  Schedule schedule{.name = schedule_name(number),
                    .expression = fmt::format("*/{} * * * * *", 2 + number),
                    .catch_up = world_.pick<CatchUp>({CatchUp::last, CatchUp::none}),
                    .job = job("cron", node)};
  schedule.job.options.scheduling.edit().at.reset();
  if (number == 0) schedule.overlap = Overlap::skip;
  // To replay the minutes between two clocks would take a run too long.
  if (plan_.clock_step < 10s && world_.one_in(2)) schedule.catch_up = CatchUp::all;
  return schedule;
}

QueueSettings Menu::settings(const std::string& queue) {
  QueueSettings settings = quick_retries();
  settings.attempts = world_.pick<std::uint32_t>({2, 4});
  settings.dedup_window = 2s;
  if (sometimes(Feature::priorities, 2)) settings.priority_aging = 300ms;
  if (has(Feature::retention)) settings.retention = world_.pick<Millis>({200ms, 3s});
  if (has(Feature::dead_letters)) settings.dead_letter_queue = dead_letters;
  if (sometimes(Feature::events, 2)) settings.events_topic = events_topic;
  if (queue == wide_work) {
    settings.shards = plan_.replica.shards;
    return settings;
  }
  if (sometimes(Feature::limits, 2)) settings.concurrency = 2;
  if (sometimes(Feature::limits, 2)) settings.rate = Rate{3, 400ms};
  if (sometimes(Feature::limits)) settings.tenant_concurrency = 1;
  if (sometimes(Feature::limits)) settings.tenant_rate = Rate{1, 200ms};
  if (sometimes(Feature::limits)) settings.max_length = 5;
  return settings;
}

void Menu::name_duplicate(const std::string& queue, Scheduling& scheduling, const Node& node) {
  // In a wide queue a job's key and its name must be the same.
  const std::string name = queue == wide_work && !scheduling.key.empty() ? scheduling.key : "name";
  if (node.level() >= 3 && world_.one_in(4)) {
    scheduling.name = name;
    return;
  }
  const auto kind = world_.pick<std::string Scheduling::*>(
      {&Scheduling::unique, &Scheduling::dedup, &Scheduling::debounce});
  scheduling.*kind = name;
}

}  // namespace muster::simulation
