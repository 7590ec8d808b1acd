#include "runtime/replication/router/router.hpp"

#include <map>

#include "runtime/model/cron/timetable.hpp"
#include "runtime/model/glob.hpp"
#include "runtime/model/overloaded.hpp"
#include "runtime/replication/router/bulk_action.hpp"
#include "runtime/replication/router/early_tasks.hpp"
#include "runtime/replication/router/schedules.hpp"

namespace muster::runtime {
namespace {

Error level_too_low(FeatureLevel needed, FeatureLevel level) {
  return {ErrorCode::invalid, "this needs feature level " + std::to_string(needed) +
                                  ", and the cluster stays at " + std::to_string(level) +
                                  " until every member supports more; see `muster cluster status`"};
}

}  // namespace

Router::Router(NodeId self, ShardId shards, std::uint64_t seed) : self_(self) {
  Random random{seed};
  clients_.reserve(shards);
  for (ShardId shard = 0; shard < shards; ++shard)
    clients_.emplace_back(self, shard, shards, random.next());
}

void Router::set_time(Instant now) {
  now_ = now;
  topic_fetches_.set_time(now);
  for (ShardClient& client : clients_) client.set_time(now);
}

void Router::set_alone(bool alone) {
  for (ShardClient& client : clients_) client.set_alone(alone);
}

void Router::start(Ticket ticket, Operation&& operation, Answer answer) {
  if (level_ < 3 && take_for_early_level(parts_, operation, answer)) return;
  if (const auto needed = level_ < newest_level ? level_of(operation) : level_; needed > level_) {
    return answer(level_too_low(needed, level_));
  }
  if (auto mistake = mistake_in(operation)) return answer(std::move(*mistake));
  const Overloaded route{
      [&](Command& command) { write(std::move(command), std::move(answer)); },
      [&](Query& query) { read(std::move(query), std::move(answer)); },
      [&](Fetch& fetch) {
        for (const std::string& queue : fetch.lease.queues) {
          if (fetch.lease.with_state && !(fetch.match && is_glob(queue))) actors_.declare(queue);
        }
        fetches_.start(ticket, std::move(fetch), std::move(answer), now_);
      },
      [&](TopicFetch& fetch) { topic_fetches_.start(ticket, std::move(fetch), std::move(answer)); },
      [&](AwaitJob& await) {
        awaits_.start(ticket, await, client_of(await.id), std::move(answer), now_);
      },
      [&](FollowStream& follow) {
        ShardClient& client = client_of(follow.read.id);
        awaits_.start(ticket, std::move(follow), client, std::move(answer), now_);
      },
      [&](ActOnJobs& bulk) { act_on_jobs(parts_, std::move(bulk), level_, std::move(answer)); }};
  std::visit(route, operation);
}

void Router::stop_waiting(Ticket ticket) {
  fetches_.stop_waiting(ticket);
  awaits_.stop_waiting(ticket);
  topic_fetches_.stop_waiting(ticket);
}

void Router::receive(NodeId from, ShardId shard, ToRouter&& message) {
  if (shard >= clients_.size()) return;
  ShardClient& client = clients_[shard];
  const Overloaded handle{
      [&](Response& response) { client.receive(std::move(response)); },
      [&](Leading& leading) {
        if (!client.follow(from, leading.term)) return;
        fetches_.renew_soon();
        awaits_.renew_soon();
        topic_fetches_.renew_soon();
      },
      [&](NotLeading&) { client.forget_leader(from); },
      [&](LinkDown&) { client.forget_leader(from); },
      [&](LinkUp&) {
        if (client.follows(from)) client.repeat_soon();
      },
      [&](Underway&) {
        if (client.follows(from)) client.underway();
      },
      [&](Wake& wake) { fetches_.wake(shard, wake); },
      [&](TopicChanged& changed) { topic_fetches_.wake(changed); },
      [&](TaskOffered& offer) { fetches_.offer(shard, std::move(offer), now_); },
      [&](StreamGrew& grew) { awaits_.grew(grew.id); },
      [&](Ended& ended) { awaits_.ended(ended.id, ended.outcome); }};
  std::visit(handle, message);
}

std::vector<Envelope> Router::settle() {
  for (ShardClient& client : clients_) client.expire();
  fetches_.settle(now_);
  awaits_.settle(now_);
  spawns_.settle(now_);
  topic_fetches_.settle();
  std::vector<Envelope> messages;
  backups_.send(messages);
  for (ShardClient& client : clients_) client.send(messages);
  return messages;
}

std::optional<Instant> Router::deadline() const {
  if (has_wound_down()) return now_;
  std::optional<Instant> earliest = wind_down_by_;
  keep_earliest(earliest, fetches_.deadline());
  keep_earliest(earliest, awaits_.deadline());
  keep_earliest(earliest, spawns_.deadline());
  keep_earliest(earliest, topic_fetches_.deadline());
  for (const ShardClient& client : clients_) keep_earliest(earliest, client.deadline());
  return earliest;
}

void Router::abandon() {
  // An answer may put the next step of its operation on a client that has just been emptied.
  while (std::ranges::any_of(clients_, &ShardClient::is_busy)) {
    for (ShardClient& client : clients_) client.abandon();
  }
  spawns_.abandon();
  const Error why{ErrorCode::unavailable,
                  is_winding_down() ? "the node's router has restarted" : "the node has stopped"};
  fetches_.abandon(why);
  awaits_.abandon(why);
  topic_fetches_.abandon(why);
}

void Router::wind_down() {
  wind_down_by_ = wind_down_by_.value_or(now_ + answer_timeout);
  for (ShardClient& client : clients_) client.repeat_soon();
}

bool Router::has_wound_down() const {
  if (!wind_down_by_) return false;
  return now_ >= *wind_down_by_ ||
         (std::ranges::none_of(clients_, &ShardClient::is_busy) && !spawns_.deadline());
}

std::unique_ptr<Router> Router::hand_over(std::uint64_t seed) {
  auto successor = std::make_unique<Router>(self_, static_cast<ShardId>(clients_.size()), seed);
  successor->set_time(now_);
  successor->set_level(level_);
  const Restart restart = std::bind_front(&Router::start, successor.get());
  fetches_.hand_over(restart, now_);
  awaits_.hand_over(restart, now_);
  topic_fetches_.hand_over(restart);
  abandon();
  return successor;
}

void Router::write(Command&& command, Answer&& answer) {
  const auto send = [&](ShardClient& client) {
    client.write(std::move(command), std::move(answer));
  };
  const Overloaded route{
      [&](Add& job) { add(std::move(job), std::move(answer)); },
      [&](Lease&) {
        answer(Error{ErrorCode::invalid, "jobs are leased through a fetch"});
      },
      [&](Heartbeat& heartbeat) { send(client_of(heartbeat.job.id)); },
      [&](Finish& finish) { send(client_of(finish.job.id)); },
      [&](Fail& fail) { send(client_of(fail.job.id)); },
      [&](Release& release) { send(client_of(release.job.id)); },
      [&](Bulk& bulk) { write_bulk(std::move(bulk), std::move(answer)); },
      [&](Step& step) {
        if (std::holds_alternative<MapItems>(step.action))
          return spawns_.start_map(std::move(step), std::move(answer));
        if (!std::holds_alternative<Spawn>(step.action)) return send(client_of(step.job.id));
        spawns_.start(std::move(step), std::move(answer));
      },
      [&](Exchange& exchange) {
        Keeper& keeper = exchange.keeper;
        keeper.router = keeper.id != 0 && keeper.offered_first ? self_ : 0;
        send(client_of(exchange.job.id));
      },
      [&](WakeTask& wake) { send(client_of(wake.job.id)); },
      [&](WriteStream& items) { send(client_of(items.job.id)); },
      [&](HostActors& host) {
        host.router = self_;
        actors_.host(std::move(host), std::move(answer));
      },
      [&](ChangeActor& change) {
        parts_.send_by_key(std::move(change), &ChangeActor::key, std::move(answer));
      },
      [&](Signal& signal) { send(client_of(signal.job)); },
      [&](Rewind& rewind) { send(client_of(rewind.job)); },
      [&](Redrive& redrive) { send(client_of(redrive.job)); },
      [&](DropQueue& drop) { parts_.drop(drop.queue, std::move(answer)); },
      [&](LimitTenant& limit) { send(parts_.client(limit.queue)); },
      [&](CheckIn& check_in) {
        check_in.router = self_;
        send(clients_.front());
      },
      [&](DrainWorker&) { send(clients_.front()); },
      [&](Configure& configure) { parts_.configure(std::move(configure), std::move(answer)); },
      [&](SetPause& pause) { parts_.pause(std::move(pause), std::move(answer)); },
      [&](QueueCopy&) {
        answer(Error{ErrorCode::invalid, "only a queue's home sends copies"});
      },
      [&](CronCommand& cron) { write_cron(std::move(cron), std::move(answer)); },
      [&](TopicCommand& topic) { topics_.write(std::move(topic), std::move(answer)); },
      [&](MessageCommand& messages) { send(parts_.client(messages.queue)); },
      [&](Enrol&) { send(clients_.front()); },
      [&](Dismiss&) { send(clients_.front()); },
      [&](Deliver& deliver) { send(clients_.at(deliver.to)); }};
  std::visit(route, command);
}

void Router::add(Add&& add, Answer&& answer) {
  const ShardId part = parts_.choose(add);
  if (parts_.client(add.job.queue, part).low_on_space()) return answer(no_space_error());
  add.origin = static_cast<std::uint32_t>(self_ >> 32);
  const JobOptions& options = add.job.options;
  if (options.delay == Millis{0} && !options.scheduling->at)
    fetches_.expect_job(add.job.queue, part);
  parts_.add(std::move(add), part, std::move(answer));
}

void Router::write_cron(CronCommand&& command, Answer&& answer) {
  const Overloaded name_of{[](const SetSchedule& set) { return set.schedule.name; },
                           [](const auto& other) { return other.name; }};
  ShardClient& home = parts_.client(std::visit(name_of, command.action));
  if (const auto* run = std::get_if<RunSchedule>(&command.action))
    return run_schedule(home, *run, std::bind_front(&Router::add, this), std::move(answer));
  if (auto* set = std::get_if<SetSchedule>(&command.action)) {
    auto timetable = Timetable::parse(set->schedule.expression, set->schedule.zone);
    if (!timetable) return answer(std::move(timetable.error()));
    if (const FeatureLevel needed = timetable->needed_level(); needed > level_)
      return answer(level_too_low(needed, level_));
    set->origin = static_cast<std::uint32_t>(self_ >> 32);
  }
  home.write(std::move(command), std::move(answer));
}

void Router::write_bulk(Bulk&& bulk, Answer&& answer) {
  if (bulk.jobs.empty()) return answer(Count{});
  ShardClient& first = client_of(bulk.jobs.front().id);
  if (std::ranges::all_of(bulk.jobs,
                          [&](const JobRef& job) { return &client_of(job.id) == &first; })) {
    return first.write(std::move(bulk), std::move(answer));
  }
  std::map<ShardClient*, std::vector<JobRef>> parts;
  for (const JobRef& job : bulk.jobs) parts[&client_of(job.id)].push_back(job);
  const Answer sum = gather(parts.size(), Count{}, std::move(answer));
  for (auto& [client, jobs] : parts) client->write(Bulk{bulk.action, std::move(jobs)}, sum);
}

void Router::read(Query&& query, Answer&& answer) {
  const Overloaded route{
      [&](ShowJob& show) { client_of(show.id).read(show, std::move(answer)); },
      [&](ShowHistory& show) { client_of(show.id).read(show, std::move(answer)); },
      [&](GetStep& get) { client_of(get.job.id).read(get, std::move(answer)); },
      [&](ReadRecord& record) { client_of(record.job.id).read(record, std::move(answer)); },
      [&](ShowStep& show) { client_of(show.id).read(show, std::move(answer)); },
      [&](ReadStream& stream) { client_of(stream.id).read(stream, std::move(answer)); },
      [&](FindJob& find) {
        parts_.send_by_key(std::move(find), &FindJob::name, std::move(answer));
      },
      [&](GetState& get) { parts_.send_by_key(std::move(get), &GetState::key, std::move(answer)); },
      [&](ShowActor& show) {
        parts_.send_by_key(std::move(show), &ShowActor::key, std::move(answer));
      },
      [&](ScanActors& actors) { actors_.scan(std::move(actors), std::move(answer)); },
      [&](FindNextTimer&) { find_next_timer(std::move(answer)); },
      [&](ShowQueue& show) { show_queue(show.queue, std::move(answer)); },
      [&](PeekQueue& peek) { parts_.peek(peek, std::move(answer)); },
      [&](ScanQueues& queues) { scan_queues(queues, std::move(answer)); },
      [&](ScanJobs& jobs) {
        jobs.queue ? parts_.scan(jobs, std::move(answer)) : scan<JobPage>(jobs, std::move(answer));
      },
      [&](ScanSchedules& schedules) { scan<SchedulePage>(schedules, std::move(answer)); },
      [&](ShowSchedule& show) { parts_.client(show.name).read(show, std::move(answer)); },
      [&](ListTenants& list) { parts_.client(list.queue).read(list, std::move(answer)); },
      [&](ScanWorkers& workers) { clients_.front().read(workers, std::move(answer)); },
      [&](TopicQuery& topic) { topics_.read(std::move(topic), std::move(answer)); },
      [&](BackupQuery& backup) { backups_.start(backup, std::move(answer)); },
      [&](CountAll&) { count_all(std::move(answer)); }};
  std::visit(route, query);
}

void Router::show_queue(const std::string& name, Answer&& answer) {
  parts_.show(name, [this, name, next = std::move(answer)](Reply&& reply) {
    const auto blocked = fetches_.blocked(name);
    const auto* whole = std::get_if<QueueInfo>(&reply);
    if (whole != nullptr && whole->is_gone() && blocked.value_or(0) == 0) return next(Nothing{});
    // As in Disque, a fetch is enough to make a queue exist.
    if (blocked && std::holds_alternative<Nothing>(reply)) reply = QueueInfo{.name = name};
    if (auto* queue = std::get_if<QueueInfo>(&reply)) queue->blocked = blocked.value_or(0);
    next(std::move(reply));
  });
}

void Router::scan_queues(const ScanQueues& queues, Answer&& answer) {
  scan<QueuePage>(queues, [this, next = std::move(answer)](Reply&& reply) {
    auto* page = std::get_if<QueuePage>(&reply);
    if (page == nullptr) return next(std::move(reply));
    for (QueueInfo& queue : page->queues) queue.blocked = fetches_.blocked(queue.name).value_or(0);
    parts_.complete(std::move(*page), next);
  });
}

void Router::count_all(Answer&& answer) {
  const Answer sum =
      gather(clients_.size(), Totals{.blocked = fetches_.blocked()}, std::move(answer));
  for (ShardClient& client : clients_) client.read(CountAll{}, sum);
}

void Router::find_next_timer(Answer&& answer) {
  const Answer first =
      gather(clients_.size(), NextTimer{}, std::move(answer), [](Reply& sum, Reply&& part) {
        const auto* next = std::get_if<NextTimer>(&part);
        std::optional<Micros>& due_in = std::get<NextTimer>(sum).due_in;
        if (next != nullptr && next->due_in && (!due_in || next->due_in < due_in))
          due_in = next->due_in;
      });
  for (ShardClient& client : clients_) client.read(FindNextTimer{}, first);
}

}  // namespace muster::runtime
