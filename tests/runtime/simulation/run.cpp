#include "tests/runtime/simulation/run.hpp"

#include "runtime/shard/queries.hpp"
#include "tests/runtime/simulation/clients/archivist.hpp"
#include "tests/runtime/simulation/clients/ballast.hpp"
#include "tests/runtime/simulation/clients/clients.hpp"
#include "tests/runtime/simulation/clients/hosts.hpp"
#include "tests/runtime/simulation/clients/mailroom.hpp"
#include "tests/runtime/simulation/clients/manager.hpp"
#include "tests/runtime/simulation/clients/producers.hpp"
#include "tests/runtime/simulation/clients/streams.hpp"
#include "tests/runtime/simulation/clients/workers.hpp"
#include "tests/runtime/simulation/faults.hpp"
#include "tests/runtime/simulation/rules/referee.hpp"

namespace muster::simulation {
namespace {

constexpr Micros time_under_faults = 20s;
constexpr Micros time_to_recover = 40s;

class Run {
 public:
  explicit Run(World& world) : world_(world) {
    stage_.on_start = [this](Node& node) {
      clients_.start(node);
      manager_.start(node);
      start_producer(office_, node);
      start_avalanches(office_, node);
      workers_.start(node);
      streams_.start(node);
      mailroom_.start(node);
      bank_.start(node);
      start_host(bank_, node);
      archivist_.start(node);
      send_ballast(office_, node);
    };
    stage_.on_halt = [this](Node& node) { faults_.crash(node, 2s); };
    stage_.on_rolled_back = [this](Node& node, auto& fault) { faults_.rolled_back(node, fault); };
    stage_.on_delicate_moment = [this](Node& node) { faults_.tempt(node); };
  }

  void play() {
    world_.trace("{} nodes, {} shards of {} voters{}{}", plan_.nodes, plan_.replica.shards,
                 plan_.voters, plan_.calm ? ", calm" : "", plan_.slow_links ? ", slow links" : "");
    cluster_.found();
    faults_.start();
    world_.run_for(time_under_faults);

    faults_.stop();
    plan_.weather = {};
    clients_.wind_down();
    office_.phase = Office::Phase::winding_down;
    await([this] { return unfinished_business(); });
    audit();

    clients_.stop();
    office_.phase = Office::Phase::closed;
    await([this] { return loose_ends(); });
  }

 private:
  using Complaint = std::optional<std::string>;

  void await(const std::function<Complaint()>& complain) {
    const Micros deadline = world_.now() + time_to_recover;
    while (const Complaint complaint = complain()) {
      require(world_.now() < deadline, "the cluster has not recovered: {}", *complaint);
      world_.run_for(200ms);
    }
  }

  Complaint unfinished_business() {
    if (Complaint unrest = cluster_.unrest()) return unrest;
    for (ShardId shard = 0; shard < plan_.replica.shards; ++shard) {
      const Header& header = stage_.history.state(shard).header;
      if (cluster_.leader(shard) != members(shard).front())
        return fmt::format("s{} is not led by its preferred node", shard);
      if (header.schedules > 0) return fmt::format("s{} has schedules", shard);
      if (stage_.history.state(shard).timers.first(static_cast<std::uint64_t>(Timer::feed)))
        return fmt::format("s{} has records to make jobs of", shard);
      if (stage_.history.state(shard).timers.first(static_cast<std::uint64_t>(Timer::cleanup)))
        return fmt::format("s{} has tasks to clean up", shard);
      if (stage_.history.state(shard).timers.first(static_cast<std::uint64_t>(Timer::actor)))
        return fmt::format("s{} has timers of actors", shard);
      for (const LetterCounts& post : header.letters) {
        if (post.delivered < post.written) return fmt::format("s{} has letters to deliver", shard);
      }
      for (Node* node : members(shard)) {
        if (node->replica(shard) == nullptr ||
            node->replica(shard)->applied() < header.applied_index)
          return fmt::format("n{} is behind in s{}", node->id(), shard);
      }
    }
    for (const Life& life : referee_.chronicle().lives()) {
      if (life.open()) return fmt::format("job {} is {}", life.name(), name(life.row.status));
    }
    if (streams_.lagging()) return "the consumer group lags";
    return std::nullopt;
  }

  /// A router repeats a request until it is answered, even if its client has been told UNKNOWN.
  Complaint loose_ends() {
    if (caller_.waiting()) return "an operation is unanswered";
    for (const Node* node : cluster_.nodes()) {
      if (!node->quiet()) return fmt::format("the router of n{} is still asking", node->id());
    }
    return std::nullopt;
  }

  /// As the roster lists them.
  std::vector<Node*> members(ShardId shard) {
    std::vector<Node*> members;
    for (const NodeId id : stage_.history.roster().placement.at(shard))
      members.push_back(*std::ranges::find(cluster_.nodes(), id, &Node::id));
    return members;
  }

  void audit() {
    std::vector<JobInfo> jobs;
    for (ShardId shard = 0; shard < plan_.replica.shards; ++shard) {
      for (Node* node : members(shard)) {
        node->replica(shard)->flush();
        require(node->store(shard).pairs() == stage_.history.store(shard).pairs(),
                "the final state of s{} on n{} is not what the log gives", shard, node->id());
      }
      State& state = stage_.history.state(shard);
      ScanJobs scan{.with_payloads = true};
      do {
        auto page = std::get<JobPage>(answer(state, state.header.time, scan));
        std::erase_if(page.jobs, [](const JobInfo& job) {
          return job.queue.starts_with(Menu::prefix) || job.queue == Menu::messages ||
                 job.queue == Menu::bulky || job.queue.starts_with(Menu::wallets);
        });
        std::ranges::move(page.jobs, std::back_inserter(jobs));
        scan.cursor = page.cursor;
      } while (scan.cursor != 0);
    }
    ledger_.audit(jobs);
    referee_.audit();
    office_.orders.audit(referee_.chronicle(), referee_.topics());
    tasks_.audit();
    manager_.audit();
    mailroom_.audit();
  }

  World& world_;
  Plan plan_ = draw_plan(world_);
  Stage stage_{world_, plan_};
  Referee referee_{stage_};
  Caller caller_{world_, plan_, stage_.network};
  Ledger ledger_{world_, plan_};
  Clients clients_{world_, plan_, caller_, ledger_};
  Office office_{world_, plan_, caller_, referee_.chronicle(), referee_.topics()};
  Tasks tasks_{office_};
  Workers workers_{office_, tasks_};
  Manager manager_{office_, tasks_};
  Streams streams_{office_};
  Mailroom mailroom_{office_};
  Bank bank_{office_, referee_.wallets()};
  Archivist archivist_{office_, stage_.history};
  Cluster cluster_{stage_};
  Faults faults_{stage_, cluster_};
};

}  // namespace

Verdict run(std::uint64_t seed, bool tracing) {
  World world{seed, tracing};
  std::optional<std::string> failure;
  try {
    Run{world}.play();
  } catch (const std::exception& error) {
    failure = fmt::format("at {} ms: {}", world.now() / 1ms, error.what());
  }
  return {failure, world.digest(), world.sightings()};
}

}  // namespace muster::simulation
