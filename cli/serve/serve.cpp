#include <spdlog/spdlog.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "actors/node/node.hpp"
#include "cli/commands.hpp"
#include "cli/daemon.hpp"
#include "cli/failure.hpp"
#include "cli/serve/ports.hpp"
#include "cli/serve/security.hpp"
#include "cli/serve/waiting_ports.hpp"
#include "gateways/web/session.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

/// While it lives, a stop signal ends the process on the spot. A node that is still joining or
/// replaying has no client to drain, and its folder is made to survive a kill at any moment.
class ExitOnSignal {
 public:
  explicit ExitOnSignal(StopSignals& signals) : signals_(signals) {}
  ~ExitOnSignal() { signals_.interrupt(); }

 private:
  StopSignals& signals_;
  std::jthread watcher_{[this] {
    if (!signals_.wait()) return;
    spdlog::info("stopped before it had started");
    spdlog::default_logger()->flush();
    std::_Exit(exit_success);
  }};
};

void check_exposure(const Config& config) {
  if (runtime::is_loopback(config.bind) || config.insecure) return;
  if (!config.tokens.empty() && config.tls) return;
  throw UsageError{fmt::format(
      R"(refusing to bind {}, which is not a loopback address, without both "tokens" and "tls": )"
      "others could read and change every job. On a network that you trust, pass --insecure",
      runtime::printable(config.bind))};
}

actors::NodeOptions node_options(const Config& config, const gateway::Listener& listener,
                                 const Security& security) {
  return {.data = config.data,
          .shards = config.shards,
          .cluster = actors::ClusterOptions{.join = config.join,
                                            .peers = config.peers,
                                            .bind = listener.address(),
                                            .port = config.cluster_port,
                                            .advertise = config.advertise,
                                            .client_port = listener.port(),
                                            .voters = config.voters,
                                            .certificate = security.for_peers(),
                                            .max_level = config.max_level,
                                            .election_timeout = config.election_timeout}};
}

void check_ports(const Config& config) {
  const auto check = [](std::optional<std::uint16_t> one, std::optional<std::uint16_t> other,
                        std::string_view names) {
    if (one.value_or(0) != 0 && one == other)
      throw UsageError{fmt::format("{} are both {}", names, *one)};
  };
  check(config.port, config.cluster_port, "the port and the cluster port");
  check(config.port, config.http_port, "the port and the HTTP port");
  check(config.http_port, config.cluster_port, "the HTTP port and the cluster port");
}

/// A second node on one machine starts without naming a port that it may never use.
gateway::Listener usual_or_free_http_port(const std::string& address) try {
  gateway::Listener listener{address, web::default_port};
  listener.listen();
  return listener;
} catch (const std::runtime_error& taken) {
  spdlog::warn("{}; HTTP gets a free one", taken.what());
  return {address, 0};
}

}  // namespace

int run(const Serve& serve) {
  const Config& config = serve.config;
  check_exposure(config);
  check_ports(config);
  if (!config.peers.empty() && !config.join.empty())
    throw UsageError{"--peers does not go with --join: a node with --peers joins by itself"};
  if (serve.for_tests) return serve_for_tests(config);
  StopSignals signals;
  start_log(config.log_level, config.json_log);
  raise_open_file_limit();
  const Security security{config, serve.read_again};

  // The port comes first: if it is taken, the data folder is neither made nor recovered in vain.
  gateway::Listener listener{config.bind, config.port};
  std::optional<gateway::Listener> http_listener;
  if (config.http_port) http_listener.emplace(config.bind, *config.http_port);
  const Address address{listener.address(), listener.port()};
  const auto http = [&]() -> gateway::Listener& {
    return http_listener ? *http_listener
                         : http_listener.emplace(usual_or_free_http_port(config.bind));
  };
  std::atomic<bool> failed = false;
  actors::Node node = [&] {
    actors::NodeOptions options = node_options(config, listener, security);
    options.on_failure = [&] {
      failed = true;
      signals.interrupt();
    };
    options.restart_process = process_restarter();
    std::optional<WaitingPorts> waiting;
    if (!config.peers.empty()) {
      options.on_waiting = [&](const std::string& why) {
        if (waiting) return waiting->explain(why);
        waiting.emplace(listener, http(), security.gateway_options(), why);
      };
    }
    const ExitOnSignal impatient{signals};
    return actors::Node{options};
  }();
  const Address http_address{address.host, http().port()};
  serve_ports(node, std::move(listener), std::move(http()), security.gateway_options());
  spdlog::info("the dashboard and the HTTP API are at {}://{}", config.tls ? "https" : "http",
               to_string(http_address));
  spdlog::info("serving on {} with data in {}", to_string(address),
               runtime::printable(config.data));

  if (failed || !signals.wait()) throw Failure{"the node has stopped by itself; its log says why"};
  spdlog::info("stopping");
  node.stop();
  spdlog::info("stopped");
  return exit_success;
}

}  // namespace muster::cli
