// muster bench: the benchmark's closed loop, on connections that have the user's token and TLS.

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/connect.hpp"
#include "cli/daemon.hpp"
#include "cli/failure.hpp"
#include "cli/load/body.hpp"
#include "cli/load/load.hpp"
#include "cli/output/terminal.hpp"
#include "protocol/operations/jobs.hpp"
#include "protocol/operations/leases.hpp"
#include "protocol/operations/queues.hpp"

namespace muster::cli {
namespace {

constexpr std::uint64_t most_bench_bytes = 1 << 30;
constexpr double least_measured_batches = 5;

class BenchClient final : public load::Client {
 public:
  BenchClient(const Bench& bench, const load::Member& member)
      : client_(connect({{bench.client.servers[member.index % bench.client.servers.size()]}})),
        queue_(member.queue),
        batch_(bench.batch) {}

  void create_queue() override {
    client_.call(protocol::configure_queue, {queue_, {.given = {{"retention", "1m"}}}});
    client_.call(protocol::cancel_queue, {queue_});  // What an interrupted run has left.
  }

  void add(const std::vector<std::string>& bodies) override {
    for (const std::string& body : bodies) client_.send(protocol::add_job, {{.job{queue_, body}}});
    for (std::size_t left = bodies.size(); left > 0; --left)
      client::accepted(client_.receive(protocol::add_job));
  }

  std::vector<load::Job> fetch() override {
    const runtime::Lease lease{.queues = {queue_}, .count = batch_, .fenced = false};
    auto leased = client_.call(protocol::lease_jobs, {{lease, runtime::Millis{250}}});
    std::vector<load::Job> jobs;
    for (runtime::Grant& job : leased.grants) {
      fetched_.jobs.push_back({job.id});
      jobs.push_back({.body = std::move(job.body)});
    }
    return jobs;
  }

  void acknowledge(const std::vector<load::Job>& jobs) override {
    if (client_.call(protocol::ack_jobs, std::exchange(fetched_, {})).jobs != jobs.size())
      throw Failure{
          "a job had ended before it was acknowledged; is another client using its queue?"};
  }

 private:
  client::Client client_;
  std::string queue_;
  std::uint32_t batch_;
  protocol::JobIds fetched_;
};

void check_bench(const Bench& bench) {
  if (bench.bytes < sizeof(load::Stamp)) {
    throw UsageError{fmt::format("--bytes must be at least {}", sizeof(load::Stamp))};
  }
  if (bench.queues > std::min(bench.producers, bench.consumers)) {
    throw UsageError{"each of the --queues needs a producer and a consumer"};
  }
  if (std::uint64_t{bench.producers + bench.consumers} * bench.batch * bench.bytes >
      most_bench_bytes) {
    throw UsageError{"the connections' batches would hold more than 1 GiB of bodies at once"};
  }
}

std::string bench_text(const load::Measurement& result) {
  Table table;
  table.add({"life cycles", fmt::format("{:.0f} a second", result.jobs_per_second)});
  table.add(
      {"add to fetch", fmt::format("p50 {:.2f} ms, p99 {:.2f} ms", result.p50_ms, result.p99_ms)});
  table.add({"acknowledged", fmt::format("{} of {}, {} twice", result.acknowledged, result.added,
                                         result.duplicates)});
  table.add({"this program", fmt::format("{:.2f} cores", result.driver_cores)});
  return table.render();
}

}  // namespace

int run(const Bench& bench) {
  check_bench(bench);
  raise_open_file_limit(bench.producers + bench.consumers + 64);
  const load::Measurement result = load::measure({
      .connect =
          [&](const load::Member& member) { return std::make_unique<BenchClient>(bench, member); },
      .name = "muster-bench.",
      .producers = bench.producers,
      .consumers = bench.consumers,
      .window = bench.batch,
      .seconds = bench.seconds,
      .bytes = bench.bytes,
      .queues = bench.queues,
  });
  if (result.is_accounted_for() &&
      result.jobs_per_second * bench.seconds < least_measured_batches * bench.batch) {
    throw Failure{"too few jobs finished in the measured time to give a rate; raise --seconds"};
  }
  print(bench.client.json ? to_json(result) + '\n' : bench_text(result));
  if (result.is_accounted_for()) return exit_success;
  throw Failure{
      fmt::format("jobs that did not come back: {}; that were not this run's: {}; is one "
                  "of its queues paused, or used by another client?",
                  result.lost, result.corrupt)};
}

}  // namespace muster::cli
