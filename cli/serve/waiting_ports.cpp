#include "cli/serve/waiting_ports.hpp"

#include <mutex>
#include <thread>

#include "cli/serve/ports.hpp"
#include "gateways/resp/session.hpp"
#include "gateways/server/server.hpp"

namespace muster::cli {

class WaitingPorts::RefusingBroker final : public actors::Broker {
 public:
  void explain(const std::string& why) {
    const std::lock_guard lock{mutex_};
    refusal_.message = "this node is " + why;
  }

  void submit(std::vector<actors::Call> calls) override {
    std::unique_lock lock{mutex_};
    const runtime::Reply refusal = refusal_;
    lock.unlock();
    for (const actors::Call& call : calls) call.done(std::vector(call.operations.size(), refusal));
  }

  void stop_waiting(actors::CallId /*call*/) override {}

 private:
  std::mutex mutex_;
  runtime::Error refusal_{runtime::ErrorCode::unavailable};
};

class WaitingPorts::Loop {
 public:
  explicit Loop(std::unique_ptr<actors::Service> service) : service_(std::move(service)) {}
  ~Loop() { service_->drain(); }

 private:
  std::unique_ptr<actors::Service> service_;
  std::jthread thread_{[this] { service_->run(); }};
};

WaitingPorts::WaitingPorts(gateway::Listener& resp, gateway::Listener& http,
                           const gateway::Options& options, const std::string& why)
    : broker_(std::make_shared<RefusingBroker>()) {
  explain(why);
  const auto serve = [&](gateway::Listener& listener, const gateway::WireProtocol& wire,
                         std::size_t connections, std::size_t probes) {
    gateway::Host host{.port = resp.port(),
                       .max_connections = connections,
                       .spare_connections = probes,
                       .look_at_cluster = [] { return actors::ClusterStatus{}; },
                       .all_trees = [](const auto& done) { done({}); },
                       .restart = [](std::string_view, const auto& done) { done(false); },
                       .encrypted = options.certificate != nullptr,
                       .keyring = options.keyring};
    return std::make_unique<Loop>(gateway::make_server(
        listener.listen(), std::move(host), broker_, options.send_timeout,
        options.certificate ? gateway::over_tls(wire, options.certificate) : wire));
  };
  const gateway::ConnectionRoom room = gateway::make_room_for_clients(0);
  http_ = serve(http, http_protocol(), room.http, room.probes);
  resp_ = serve(resp, resp::wire_protocol(), room.resp, 0);
}

WaitingPorts::~WaitingPorts() = default;

void WaitingPorts::explain(const std::string& why) { broker_->explain(why); }

}  // namespace muster::cli
