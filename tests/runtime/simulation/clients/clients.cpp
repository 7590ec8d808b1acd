#include "tests/runtime/simulation/clients/clients.hpp"

namespace muster::simulation {
namespace {

constexpr Millis lease{2500};
constexpr auto wide_queue = "wide";

}  // namespace

Clients::Clients(World& world, const Plan& plan, Caller& caller, Ledger& ledger)
    : world_(world), plan_(plan), caller_(caller), ledger_(ledger) {
  // One queue on each shard, and a second on the first.
  const ShardId shards = plan.replica.shards;
  for (int number = 0; queues_.size() <= shards; ++number) {
    std::string name = fmt::format("q{}", number);
    if (shard_of_queue(name, shards) == queues_.size() % shards) queues_.push_back(std::move(name));
  }
  queues_.emplace_back(wide_queue);
}

void Clients::start(Node& node) {
  widen(node);
  produce(node);
  fetch(node);
  read(node);
}

/// A queue can only be widened while it is empty, so until then only fetches name this one.
void Clients::widen(Node& node) {
  node.tenant().after(world_.between(0s, 8s), [this, &node] {
    if (widened_ || winding_down_) return;
    ask(node, Configure{wide_queue, {.shards = plan_.replica.shards}},
        [this, &node](const Reply& reply, Ledger::Moment) {
          if (timed_out(reply)) return widen(node);
          widened_ = true;
        });
  });
}

/// It does not wait for one answer before it asks again.
void Clients::produce(Node& node) {
  if (winding_down_) return;
  Ledger::Record& record =
      ledger_.plan_job(new_job(), {{node.id(), node.tenant().life()}, node.router_kills()});
  ask(node, Add{record.job},
      [this, &record](const Reply& reply, Ledger::Moment) { ledger_.added(record, reply); });
  node.tenant().after(world_.between(0ms, world_.one_in(2) ? 5ms : 4s),
                      [this, &node] { produce(node); });
}

void Clients::read(Node& node) {
  if (winding_down_) return;
  node.tenant().after(world_.between(0ms, 2s), [this, &node] { read(node); });
  const Ledger::Record* record = ledger_.recent();
  if (record == nullptr) return;
  if (world_.one_in(3)) return await(node, *record);
  if (world_.one_in(2)) {
    return ask(node, ShowJob{*record->id},
               [this, record](const Reply& reply, Ledger::Moment asked) {
                 if (timed_out(reply)) return;
                 require(std::holds_alternative<JobInfo>(reply),
                         "a read missed a job that had been answered");
                 ledger_.read(*record, reply, asked);
               });
  }
  const std::string& queue = record->job.queue;
  ask(node, ShowQueue{queue},
      [least = ledger_.answered_adds(queue)](const Reply& reply, Ledger::Moment) {
        if (timed_out(reply)) return;
        std::uint64_t jobs = 0;
        if (const auto* info = std::get_if<QueueInfo>(&reply)) {
          for (const std::uint64_t count : info->counts.jobs) jobs += count;
        }
        require(jobs >= least, "a read counted {} jobs after {} adds had been answered", jobs,
                least);
      });
}

void Clients::await(Node& node, const Ledger::Record& record) {
  const auto wait = world_.pick<Millis>({0ms, 300ms, 3s});
  ask(node, AwaitJob{*record.id, wait},
      [this, &record, over = world_.now() + wait](const Reply& reply, Ledger::Moment asked) {
        if (timed_out(reply)) return;
        const auto* job = std::get_if<JobInfo>(&reply);
        require(job != nullptr ? is_finished(job->status)
                               : std::holds_alternative<Nothing>(reply) && world_.now() >= over,
                "a wait for a job ended early");
        ledger_.read(record, reply, asked);
      });
}

void Clients::fetch(Node& node) {
  if (stopped_) return;
  Fetch fetch{.lease = {.count = world_.pick<std::uint32_t>({1, 4}), .duration = lease},
              .wait = world_.pick<Millis>({0ms, 500ms, 2s})};
  for (const std::string& queue : queues_) {
    if (world_.one_in(2)) fetch.lease.queues.push_back(queue);
  }
  if (fetch.lease.queues.empty()) fetch.lease.queues = queues_;
  ask(node, fetch,
      [this, &node, fetch, began = world_.now()](const Reply& reply, Ledger::Moment asked) {
        node.tenant().after(world_.between(0ms, 300ms), [this, &node] { this->fetch(node); });
        if (timed_out(reply)) return;
        const std::vector<Grant>& grants = std::get<Leased>(reply).grants;
        require(grants.size() <= fetch.lease.count, "a fetch got more jobs than it asked for");
        require(!grants.empty() || world_.now() >= began + *fetch.wait, "a fetch gave up early");
        for (const Grant& grant : grants) {
          require(std::ranges::count(fetch.lease.queues, grant.queue) > 0,
                  "a fetch got another queue's job");
          work({node, ledger_.granted(grant, asked), grant.token(), grant.fence, began + lease});
        }
      });
}

void Clients::work(Attempt attempt) {
  const bool stalls = !winding_down_ && world_.one_in(12);
  attempt.node.tenant().after(world_.between(0ms, stalls ? 2 * lease : 100ms), [this, attempt] {
    if (stopped_) return;
    switch (winding_down_ ? 0 : world_.below(12)) {
      case 1:
      case 2: return heartbeat(attempt);
      case 3: return hand_back(attempt, Release{attempt.token});
      case 4:
        return hand_back(attempt, Fail{.job = attempt.token, .error = "again", .delay = 200ms});
      case 5:
        return conclude(
            attempt, Fail{.job = attempt.token, .error = signature(attempt.fence), .fatal = true},
            Status::dead);
      default: return finish(attempt);
    }
  });
}

void Clients::heartbeat(const Attempt& attempt) {
  ask(attempt.node, Heartbeat{attempt.token},
      [this, attempt, began = world_.now()](const Reply& reply, Ledger::Moment asked) {
        Attempt next = attempt;
        if (accepted(attempt, reply, asked)) next.safe_until = began + lease;
        work(next);
      });
}

void Clients::finish(const Attempt& attempt) {
  Finish finish{attempt.token, signature(attempt.fence)};
  while (attempt.record.parent == nullptr && world_.one_in(3))
    finish.follow_ups.push_back(
        ledger_.plan_follow_up(new_job(), attempt.record, attempt.fence).job);
  conclude(attempt, finish, Status::succeeded);
}

void Clients::conclude(const Attempt& attempt, const Command& command, Status status) {
  ++attempt.record.endings[attempt.fence];
  ask(attempt.node, command,
      [this, attempt, command, status](const Reply& reply, Ledger::Moment asked) {
        if (accepted(attempt, reply, asked))
          return ledger_.ended(attempt.record, attempt.fence, status);
        if (!is(reply, ErrorCode::unknown)) --attempt.record.endings[attempt.fence];
        // Only a finish may be sent again.
        if (timed_out(reply) && status == Status::succeeded && world_.one_in(2))
          conclude(attempt, command, status);
      });
}

void Clients::hand_back(const Attempt& attempt, Command command) {
  ask(attempt.node, std::move(command), [this, attempt](const Reply& reply, Ledger::Moment asked) {
    accepted(attempt, reply, asked);
  });
}

bool Clients::accepted(const Attempt& attempt, const Reply& reply, Ledger::Moment asked) {
  if (timed_out(reply)) return false;
  if (is(reply, ErrorCode::stale)) {
    require(world_.now() >= attempt.safe_until, "a holder was refused before its lease was over");
    world_.saw(Sight::holder_refused);
    return false;
  }
  ledger_.obeyed(attempt.record, attempt.fence, asked);
  return true;
}

NewJob Clients::new_job() {
  return {.queue = queues_[world_.below(queues_.size() - (widened_ ? 0 : 1))],
          .options = {.delay = world_.one_in(10) ? 400ms : 0ms, .attempts = 1000}};
}

void Clients::ask(Node& node, Operation operation, Then then) {
  const bool adds = std::get_if<Add>(std::get_if<Command>(&operation)) != nullptr;
  caller_.ask(node, std::move(operation), {adds ? ErrorCode::no_space : ErrorCode::stale},
              [asked = ledger_.moment(), then = std::move(then)](const Reply& reply) {
                then(reply, asked);
              });
}

}  // namespace muster::simulation
