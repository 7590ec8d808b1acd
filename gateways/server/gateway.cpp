#include "gateways/server/gateway.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <memory>

#include "actors/node/node.hpp"
#include "gateways/server/server.hpp"
#include "gateways/server/test_broker.hpp"

namespace muster::gateway {
namespace {

void serve_port(actors::Node& node, Listener listener, const WireProtocol& wire,
                std::uint16_t resp_port, const Options& options) {
  const Host host{
      .node_id = node.id(),
      .port = resp_port,
      .max_connections = options.max_connections,
      .spare_connections = options.spare_connections,
      .look_at_cluster = [&node] { return node.cluster(); },
      .all_trees = [&node](auto done) { node.all_trees(std::move(done)); },
      .restart = [&node](std::string_view path,
                         auto done) { node.restart_anywhere(path, std::move(done)); },
      .encrypted = options.certificate != nullptr,
      .keyring = options.keyring,
      .census = options.census,
      .test_broker = options.test_broker,
  };
  const WireProtocol spoken = options.certificate ? over_tls(wire, options.certificate) : wire;
  const int socket = listener.listen();
  // The node keeps this factory, and with it the open port, through every restart.
  node.add_gateway(wire.name, [port = std::make_shared<Listener>(std::move(listener)), socket, host,
                               broker = options.test_broker ? options.test_broker : node.broker(),
                               options, spoken] {
    return make_server(socket, host, broker, options.send_timeout, spoken);
  });
}

}  // namespace

void serve(actors::Node& node, Listener listener, const WireProtocol& wire, Options options) {
  const std::uint16_t port = listener.port();
  const std::size_t room = make_room_for_clients(node.cluster().shards.size()).resp;
  if (room < options.max_connections) {
    spdlog::warn("resp: taking at most {} connections, because of the limit on open files", room);
    options.max_connections = room;
  }
  serve_port(node, std::move(listener), wire, port, options);
}

void serve_beside(actors::Node& node, Listener listener, const WireProtocol& wire,
                  std::uint16_t resp_port, Options options) {
  const ConnectionRoom room = make_room_for_clients(node.cluster().shards.size());
  options.max_connections = room.http;
  options.spare_connections = room.probes;
  serve_port(node, std::move(listener), wire, resp_port, options);
}

}  // namespace muster::gateway
