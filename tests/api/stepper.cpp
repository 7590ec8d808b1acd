// A worker node for tests that kill it. It serves one task, of the steps that it is given, and
// prints when each has run and when each is recorded.
//
// Usage: stepper MEMBER function|process LEASE-MS STEP...
//
// It hangs after a step written NAME!, and within the action of one written NAME? until the file
// "go" exists.

#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <map>
#include <muster/muster.hpp>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;

std::vector<std::string> steps;

void say(const std::string& line) { std::cout << line + '\n' << std::flush; }

std::map<std::string, std::string> run_steps(muster::Context& job, const muster::Bytes& /*body*/) {
  std::map<std::string, std::string> values;
  for (const std::string& step : steps) {
    const std::string name = step.substr(0, step.find_first_of("!?"));
    values[name] = job.step(name, [&] {
      say("ran " + name);
      while (step.ends_with('?') && !std::filesystem::exists("go"))
        std::this_thread::sleep_for(5ms);
      if (step.ends_with('?')) say("returned " + name);
      return name + '@' + std::to_string(job.fence());
    });
    say("recorded " + values[name]);
    while (step.ends_with('!')) ::pause();
  }
  return values;
}

const muster::ProcessHandler<muster::Bytes> in_child{"stepper", run_steps};

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments{argv, argv + argc};
  steps.assign(arguments.begin() + 4, arguments.end());
  auto node = muster::Node::connect({arguments.at(1)});
  const muster::WorkOptions options{.lease = muster::Duration{std::stoi(arguments.at(3))}};
  if (arguments.at(2) == "process") {
    node.work_process("tasks", options, in_child);
  } else {
    node.work<muster::Bytes>("tasks", options, run_steps);
  }
  while (true) ::pause();
}
