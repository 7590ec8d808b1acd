#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <span>
#include <string_view>

#include "bench/lifecycle/client.hpp"
#include "bench/lifecycle/number.hpp"
#include "cli/load/body.hpp"
#include "cli/load/load.hpp"

namespace muster::bench {
namespace {

constexpr std::string_view help = R"(Usage: muster-lifecycle --port N[,N...] [option value]...
A closed-loop load driver for a job queue on 127.0.0.1. Prints one line of JSON.

  --port       several are the nodes of a cluster, and the connections take them in turn
  --protocol   disque (Muster's, the default), http or sqs (on its HTTP port), redis (streams),
               beanstalkd, nats (JetStream) or amqp (RabbitMQ's quorum queues)
  --producers  connections that send a window of adds, then read the replies (16)
  --consumers  connections that fetch up to a window of jobs, then acknowledge them (16)
  --window     adds in flight for each producer, and jobs for each fetch (1)
  --seconds    the measured time, after half a second of warm-up (4)
  --bytes      the size of a body, at least 16 (128)
  --queues     connection i uses queue i mod queues (1)
  --backlog    most jobs sent and not yet acknowledged (2 * (producers + consumers) * window)
  --replicas   Disque's REPLICATE, or the copies of a stream or queue (the server's default)
  --name       the prefix of the queues' names; they must be empty (unique to this run)
  --fill       only add this many jobs, and leave them queued
  --standing   yes: the queues hold the jobs of a --fill, and are left as long as they were

For Muster, the number of values that the jobs take turns to have:
  --priorities, --keys, --tenants
  --spread     queues in place of each one; needs as many --queues as producers and as consumers

Exits with 0 if every added job was fetched intact and acknowledged (duplicates are counted, and
allowed), with 1 if not, and with 2 for wrong usage or a socket or protocol error.
)";

struct Arguments {
  load::Workload workload;
  Protocol protocol = connect_disque;
  std::vector<std::uint16_t> ports;
  ClientOptions client;
  std::size_t fill = 0;
};

Protocol protocol_named(const std::string& name) {
  if (name == "disque") return connect_disque;
  if (name == "http") return connect_http;
  if (name == "sqs") return connect_sqs;
  if (name == "redis") return connect_redis;
  if (name == "beanstalkd") return connect_beanstalkd;
  if (name == "nats") return connect_nats;
#ifdef MUSTER_HAS_AMQP
  if (name == "amqp") return connect_amqp;
#else
  if (name == "amqp") fail("this was built without librabbitmq; scripts/bench builds it with that");
#endif
  fail("unknown protocol '" + name + "'; see --help");
}

std::vector<std::uint16_t> parse_ports(std::string_view list) {
  std::vector<std::uint16_t> ports;
  for (std::size_t start = 0, end = 0; end != list.size(); start = end + 1) {
    end = std::min(list.find(',', start), list.size());
    const auto port = parse_number(list.substr(start, end - start));
    if (port == 0 || port > 65535) fail("a port is from 1 to 65535");
    ports.push_back(static_cast<std::uint16_t>(port));
  }
  return ports;
}

void check(const Arguments& arguments) {
  const load::Workload& workload = arguments.workload;
  if (arguments.ports.empty()) fail("--port is required");
  if (workload.bytes < sizeof(load::Stamp)) fail("--bytes must be at least 16");
  if (workload.backlog != 0 && workload.backlog < workload.window) {
    fail("--backlog must be at least --window");
  }
  if (workload.queues > std::min(workload.producers, workload.consumers)) {
    fail("each queue needs a producer and a consumer");
  }
  const std::size_t spread = arguments.client.variety.spread;
  if (spread != 0 && (spread < workload.window ||
                      workload.queues != std::max(workload.producers, workload.consumers))) {
    fail("--spread must be at least --window, and needs as many --queues as producers");
  }
}

Arguments parse(std::span<char*> words) {
  Arguments arguments{.workload = {.name = "lc" + std::to_string(getpid())}};
  auto& workload = arguments.workload;
  auto& variety = arguments.client.variety;
  const std::map<std::string_view, std::size_t*> numbers{
      {"--producers", &workload.producers},  {"--consumers", &workload.consumers},
      {"--window", &workload.window},        {"--seconds", &workload.seconds},
      {"--bytes", &workload.bytes},          {"--queues", &workload.queues},
      {"--backlog", &workload.backlog},      {"--replicas", &arguments.client.replicas},
      {"--fill", &arguments.fill},           {"--spread", &variety.spread},
      {"--priorities", &variety.priorities}, {"--keys", &variety.keys},
      {"--tenants", &variety.tenants}};

  for (std::size_t i = 0; i < words.size(); i += 2) {
    const std::string flag = words[i];
    if (i + 1 == words.size()) fail(flag + " has no value; see --help");
    const std::string value = words[i + 1];
    if (flag == "--protocol") {
      arguments.protocol = protocol_named(value);
    } else if (flag == "--port") {
      arguments.ports = parse_ports(value);
    } else if (flag == "--standing") {
      workload.standing = value == "yes";
    } else if (flag == "--name") {
      workload.name = value;
    } else if (const auto number = numbers.find(flag); number != numbers.end()) {
      *number->second = parse_number(value);
      if (*number->second == 0) fail(flag + " must be positive");
    } else {
      fail("unknown option " + flag + "; see --help");
    }
  }
  check(arguments);
  return arguments;
}

int run(std::span<char*> words) {
  if (!words.empty() && words[0] == std::string_view("--help")) {
    fmt::print("{}", help);
    return 0;
  }
  auto arguments = parse(words);
  arguments.workload.connect = [&arguments](const load::Member& member) {
    ClientOptions client = arguments.client;
    client.port = arguments.ports[member.index % arguments.ports.size()];
    client.queue = member.queue;
    client.name = member.name;
    client.window = arguments.workload.window;
    return arguments.protocol(client);
  };
  if (arguments.fill > 0) {
    const double seconds = fill(arguments.workload, arguments.fill);
    fmt::print("{{\"added\":{},\"seconds\":{:.3f}}}\n", arguments.fill, seconds);
    return 0;
  }
  const auto result = measure(arguments.workload);
  fmt::print("{}\n", to_json(result));
  return result.is_accounted_for() ? 0 : 1;
}

}  // namespace
}  // namespace muster::bench

int main(int argc, char** argv) { return muster::bench::run({argv + 1, argv + argc}); }
