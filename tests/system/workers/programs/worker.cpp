// A worker node that acts out the bodies of jobs and records. See ../README.md.

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <muster/muster.hpp>
#include <sstream>
#include <thread>
#include <vector>

namespace {

using muster::Bytes;
using muster::Duration;

std::string setting(const std::string& name) {
  const char* value = std::getenv(("WORKER_" + name).c_str());  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr ? value : "";
}

Duration seconds(const std::string& name) { return std::chrono::seconds{std::stoi(setting(name))}; }

std::filesystem::path file(const std::string& name) { return setting("FOLDER") + '/' + name; }

void note(const std::string& what, const std::string& name) {
  std::ofstream{file("notes"), std::ios::app}
      << what + ' ' + name + ' ' + std::to_string(getpid()) + '\n';
}

template <class Outer>
[[noreturn]] void throw_with_causes() {
  try {
    try {
      throw std::runtime_error{"disk on fire"};
    } catch (...) {
      std::throw_with_nested(std::runtime_error{"cannot save"});
    }
  } catch (...) {
    std::throw_with_nested(Outer{"order failed"});
  }
}

void act_out(const std::string& body, const std::stop_token& stop) {
  std::istringstream words{body};
  std::string name;
  words >> name;
  for (std::string act; words >> act;) {
    note(act, name);
    if (act == "raise") throw_with_causes<std::runtime_error>();
    if (act == "fatal") throw_with_causes<muster::Fatal>();
    if (act == "abort") throw "abort";  // NOLINT(hicpp-exception-baseclass)
    if (act == "quit") throw 0;         // NOLINT(hicpp-exception-baseclass)
    if (act == "segfault") {
      static_cast<void>(std::signal(SIGSEGV, SIG_DFL));  // A sanitizer would report it.
      static_cast<void>(std::raise(SIGSEGV));
    }
    if (act == "nap") {
      std::this_thread::sleep_for(Duration{300});
      continue;
    }
    for (const auto gate = file("open-" + name).concat("-" + act); !exists(gate);) {
      if (act == "hold" && stop.stop_requested()) return note("stopped", name);
      std::this_thread::sleep_for(Duration{20});
    }
  }
  note("end", name);
}

}  // namespace

int main() {
  std::vector<std::string> members;
  std::istringstream listed{setting("MEMBERS")};
  for (std::string member; std::getline(listed, member, ',');) members.push_back(member);
  auto node = muster::Node::connect(members);
  if (setting("ROLE") == "consume") {
    node.consume<Bytes>(
        setting("QUEUE"), "group",
        {.lease = seconds("LEASE"), .stop_timeout = seconds("STOP_TIMEOUT")},
        [](const muster::Record<Bytes>& record) { act_out(record.value.data, {}); });
  } else {
    const muster::WorkOptions options{
        .concurrency = static_cast<std::uint32_t>(std::stoul(setting("CONCURRENCY"))),
        .lease = seconds("LEASE"),
        .grace = seconds("GRACE"),
        .stop_timeout = seconds("STOP_TIMEOUT")};
    node.work<Bytes>(setting("QUEUE"), options, [](muster::Context& job, const Bytes& body) {
      act_out(body.data, job.stop_token());
      return Bytes{setting("NAME")};
    });
  }
  node.run_until_signal();
}
