// muster bench: the benchmark's closed loop, on connections that have the user's token and TLS.

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/daemon.hpp"
#include "cli/load/body.hpp"
#include "cli/load/load.hpp"
#include "cli/output/terminal.hpp"
#include "client/client.hpp"

namespace muster::cli {
namespace {

constexpr std::uint64_t most_bench_bytes = 1 << 30;
constexpr double least_measured_batches = 5;

class BenchClient final : public load::Client {
 public:
  BenchClient(const Bench& bench, const load::Member& member)
      : client_({{bench.client.servers[member.index % bench.client.servers.size()]}}),
        queue_(member.queue),
        batch_(std::to_string(bench.batch)) {}

  void create_queue() override {
    client_.call({"QCONFIG", queue_, "retention", "1m"});
    client_.call({"CANCEL", "QUEUE", queue_});  // What an interrupted run has left.
  }

  void add(const std::vector<std::string>& bodies) override {
    Connection& connection = client_.connection();
    for (const std::string& body : bodies) connection.send({"ADDJOB", queue_, body, "0"});
    for (std::size_t left = bodies.size(); left > 0; --left) {
      const Answer answer = connection.receive(cli::Client::patience);
      if (answer.is_error()) throw Failure{describe_refusal(answer)};
    }
  }

  std::vector<load::Job> fetch() override {
    const Answer answer =
        client_.call({"GETJOB", "TIMEOUT", "250", "COUNT", batch_, "FROM", queue_});
    std::vector<load::Job> jobs;
    for (const Answer& job : answer.items) jobs.push_back({job.at(1).text(), job.at(2).text()});
    return jobs;
  }

  void acknowledge(const std::vector<load::Job>& jobs) override {
    Words words{"ACKJOB"};
    for (const load::Job& job : jobs) words.push_back(job.id);
    if (client_.call(words).number() != std::ssize(jobs))
      throw Failure{
          "a job had ended before it was acknowledged; is another client using its queue?"};
  }

 private:
  cli::Client client_;
  std::string queue_;
  std::string batch_;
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
