// Runs jobs that fail, and so are logged, on an embedded node in the folder that it is given.

#include <spdlog/spdlog.h>

#include <muster/muster.hpp>
#include <stdexcept>
#include <thread>

int main(int /*argc*/, char** argv) {
  constexpr std::uint64_t jobs = 20;
  spdlog::set_pattern("%l: %v");
  auto node = muster::Node::open(argv[1]);
  node.work<int>("failing", [](int) { throw std::runtime_error{"it always fails"}; });
  for (std::uint64_t job = 0; job < jobs; ++job) node.add("failing", 0, {.attempts = 1});
  while (node.counts("failing").dead < jobs)
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  node.shutdown();
  spdlog::info("done");
}
