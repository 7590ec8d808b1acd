#include "tests/runtime/simulation/clients/manager.hpp"

namespace muster::simulation {
namespace {

using Action = Bulk::Action;

constexpr int schedule_count = 2;

bool is_unfinished(const Life& life) { return life.open(); }
bool is_parked(const Life& life) { return life.row.extras->wait.what == Wait::For::redrive; }
bool can_be_redriven(const Life& life) {
  return life.row.status == Status::dead || life.row.status == Status::expired || is_parked(life);
}
bool is_open_task(const Life& life) {
  return life.open() && role_of(life.body) == Role::added_task;
}

bool awaits_signal(State& state, const Job& job) {
  const Wait::For what = job.extras->wait.what;
  if (what != Wait::For::several) return what == Wait::For::signal;
  return !state.tasks.at(job.id.number).waits->front().signals.empty();
}

}  // namespace

Manager::Manager(Office& office, Tasks& tasks)
    : office_(office), world_(office.world), tasks_(tasks) {
  for (Command& command : office.menu.preparations())
    preparations_.emplace_back(std::move(command));
}

void Manager::start(Node& node) {
  prepare(node);
  office_.repeat(node, 3s, [this, &node] { meddle(node); });
  clear_away(node);
}

void Manager::audit() const {
  for (const Life& life : office_.chronicle.lives()) {
    if (life.queue.starts_with(Menu::wallets)) continue;
    const auto requested = [&](Action action) {
      return requests_.contains({action, to_string(life.row.id)}) ||
             requests_.contains({action, life.queue});
    };
    require_of(life, !life.deleted || requested(Action::remove), "is lost");
    require_of(life, !life.redriven || requested(Action::redrive), "was redriven unasked");
    require_of(life, life.row.error != "cancelled on request" || requested(Action::cancel),
               "was cancelled unasked");
  }
}

/// Every node asks for all that is not known to be done.
void Manager::prepare(Node& node) {
  if (office_.phase != Office::Phase::preparing) return;
  for (std::optional<Command>& command : preparations_) {
    if (!command) continue;
    office_.caller.ask(node, *command, {}, [this, &command](const Reply& reply) {
      if (!failed(reply)) command.reset();
      if (office_.phase == Office::Phase::preparing &&
          std::ranges::none_of(preparations_, &std::optional<Command>::has_value)) {
        office_.phase = Office::Phase::working;
      }
    });
  }
  node.tenant().after(1s, [this, &node] { prepare(node); });
}

void Manager::meddle(Node& node) {
  Menu& menu = office_.menu;
  Caller& caller = office_.caller;
  if (menu.sometimes(Feature::bulk, 2)) act_on_some(node);
  if (menu.sometimes(Feature::bulk, 10)) act_on_queue(node);
  if (menu.sometimes(Feature::pause, 4)) {
    caller.ask(node, SetPause{world_.pick(menu.queues()), {world_.one_in(4), world_.one_in(3)}});
  }
  if (menu.sometimes(Feature::limits, 10)) {
    caller.ask(node, Configure{menu.queues().front(),
                               {.concurrency = world_.pick<std::uint32_t>({0, 1, 3})}});
  }
  if (menu.sometimes(Feature::cron, 5)) {
    const Schedule schedule = menu.schedule(static_cast<int>(world_.below(schedule_count)), node);
    caller.ask(node, CronCommand{SetSchedule{schedule}}, {ErrorCode::no_space});
  }
  if (menu.sometimes(Feature::tasks, 2)) {
    if (const Life* task = some_job(is_open_task)) tasks_.signal(node, task->row.id);
  }
  if (menu.sometimes(Feature::tasks, 2) && node.level() >= 3) {
    if (const Life* task = some_job(is_open_task)) tasks_.follow(node, *task);
  }
  if (menu.sometimes(Feature::tasks, 4)) {
    if (const Life* task = some_job(can_be_redriven)) {
      const Rewind rewind{task->row.id,
                          Tasks::step_names.at(world_.below(Tasks::step_names.size()))};
      request(node, rewind, {{Action::redrive, to_string(rewind.job)}},
              {ErrorCode::invalid, ErrorCode::no_job});
    }
  }
  if (world_.one_in(4)) look(node);
}

void Manager::act_on_some(Node& node) {
  Bulk bulk{world_.one_in(2) ? world_.pick<Action>({Action::cancel, Action::redrive})
                             : static_cast<Action>(world_.below(static_cast<int>(Action::cancel)))};
  std::vector<Request> requests;
  for (auto jobs = 1 + world_.below(2); jobs > 0; --jobs) {
    const Life* life = some_job(bulk.action == Action::redrive ? can_be_redriven : is_unfinished);
    if (life == nullptr) return;
    bulk.jobs.push_back({life->row.id});
    requests.emplace_back(bulk.action, to_string(life->row.id));
  }
  // An action that speaks for the holder needs the token of a job that runs.
  const bool for_holder = bulk.action <= Action::enqueue;
  request(node, bulk, requests, for_holder ? Caller::Excuses{ErrorCode::stale} : Caller::Excuses{});
}

void Manager::act_on_queue(Node& node) {
  const std::string queue = world_.pick(office_.menu.queues());
  ActOnJobs act{{.queue = queue, .statuses = {Status::dead}}, Action::redrive};
  if (world_.one_in(3)) act = {{.queue = queue, .filter = {.tenant = "bob"}}, Action::cancel};
  request(node, act, {{act.action, queue}});
}

/// Some reads write the leader's cache out, which must make no difference to its state.
void Manager::look(Node& node) {
  const std::string queue = world_.pick(office_.menu.queues());
  std::vector<Query> queries{ScanQueues{}, ScanSchedules{}, CountAll{}, PeekQueue{queue, 5},
                             ScanJobs{.count = 5, .queue = queue}};
  if (const Life* life = some_job(is_open_task)) queries.emplace_back(ShowHistory{life->row.id});
  office_.caller.ask(node, world_.pick(queries));
}

void Manager::clear_away(Node& node) {
  node.tenant().after(world_.between(500ms, 1500ms), [this, &node] { clear_away(node); });
  if (office_.phase <= Office::Phase::working) return;
  const auto home = [&](const std::string& name) -> State& {
    return office_.chronicle.state(shard_of_queue(name, office_.plan.replica.shards));
  };
  for (const std::string& name : office_.menu.queues()) {
    const Queue* queue = home(name).find_queue(name);
    if (queue != nullptr && queue->pause != Pause{}) office_.caller.ask(node, SetPause{name});
  }
  for (int number = 0; number < schedule_count; ++number) {
    const std::string name = Menu::schedule_name(number);
    if (home(name).schedule_numbers.find(name) != nullptr)
      office_.caller.ask(node, CronCommand{DeleteSchedule{name}});
  }
  for (const Life& life : office_.chronicle.lives()) {
    if (!life.open()) continue;
    const JobId& id = life.row.id;
    const Wait& wait = life.row.extras->wait;
    if (awaits_signal(office_.chronicle.state(id.shard), life.row) && !wait.timed)
      tasks_.signal(node, id);
    if (is_parked(life))
      request(node, Bulk{Action::redrive, {{id}}}, {{Action::redrive, to_string(id)}});
  }
}

void Manager::request(Node& node, Operation operation, const std::vector<Request>& requests,
                      Caller::Excuses excuses) {
  requests_.insert(requests.begin(), requests.end());
  office_.caller.ask(node, std::move(operation), std::move(excuses),
                     [this, requests](const Reply& reply) {
                       if (!refused(reply)) return;
                       for (const Request& each : requests) requests_.erase(requests_.find(each));
                     });
}

const Life* Manager::some_job(bool (*is_wanted)(const Life&)) {
  const Life* latest = nullptr;
  const std::deque<Life>& lives = office_.chronicle.lives();
  for (auto life = lives.rbegin(); life != lives.rend(); ++life) {
    if (!life->queue.starts_with(Menu::prefix)) continue;
    if (latest == nullptr) latest = &*life;
    if (is_wanted(*life) && !life->removed && world_.one_in(2)) return &*life;
  }
  return latest;
}

}  // namespace muster::simulation
