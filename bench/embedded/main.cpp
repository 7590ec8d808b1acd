// Usage: muster-embedded FOLDER JOBS CONCURRENCY STEPS
//
// Adds jobs to an embedded node, 1,000 at a time, while handlers that do nothing but their steps
// work them. It checks that each ran once and has succeeded, and prints the seconds that took.

#include <atomic>
#include <cstdio>
#include <latch>
#include <muster/muster.hpp>
#include <span>

#include "bench/lifecycle/number.hpp"

namespace muster::bench {
namespace {

constexpr std::size_t batch = 1'000;
constexpr std::size_t body_bytes = 128;

void run(std::span<char*> words) {
  if (words.size() != 4) fail("usage: muster-embedded FOLDER JOBS CONCURRENCY STEPS");
  const std::size_t jobs = parse_number(words[1]);
  const auto concurrency = static_cast<std::uint32_t>(parse_number(words[2]));
  const std::size_t steps = parse_number(words[3]);

  std::atomic<std::size_t> runs = 0;
  std::latch all_ran{1};
  auto node = Node::open(words[0]);
  node.work<std::string>("bench", {.concurrency = concurrency},
                         [&](Context& job, const std::string&) {
                           for (std::size_t step = 0; step < steps; ++step) {
                             job.step(std::to_string(step), [step] { return step; });
                           }
                           if (++runs == jobs) all_ran.count_down();
                         });

  const auto began = std::chrono::steady_clock::now();
  for (std::size_t added = 0; added < jobs; added += batch) {
    node.add_many("bench",
                  std::vector(std::min(batch, jobs - added), std::string(body_bytes, 'x')));
  }
  all_ran.wait();
  QueueCounts counts;
  while ((counts = node.counts("bench")).unfinished() > 0) {
  }
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
  if (counts.succeeded != jobs || runs != jobs) fail("not every job has succeeded in one run");
  std::printf("%f\n", took.count());
}

}  // namespace
}  // namespace muster::bench

int main(int argc, char** argv) { muster::bench::run({argv + 1, argv + argc}); }
