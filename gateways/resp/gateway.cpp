#include "gateways/resp/gateway.hpp"

#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <algorithm>
#include <memory>

#include "actors/node.hpp"
#include "gateways/resp/server.hpp"

namespace muster::resp {
namespace {

/// Raises the limit on open files as far as `wanted` connections need, and returns how many fit.
std::size_t make_room_for(std::size_t wanted) {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return wanted;
  const rlimit raised{std::min<rlim_t>(wanted + reserved_descriptors, files.rlim_max),
                      files.rlim_max};
  if (raised.rlim_cur > files.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0) files = raised;

  const rlim_t room = files.rlim_cur - std::min<rlim_t>(reserved_descriptors, files.rlim_cur / 2);
  if (room >= wanted) return wanted;
  spdlog::warn("resp: taking at most {} connections, because the limit on open files is {}", room,
               files.rlim_cur);
  return room;
}

}  // namespace

void serve(actors::Node& node, Listener listener, Options options) {
  const std::uint16_t port = listener.port();
  options.max_connections = make_room_for(options.max_connections);
  serve_dialect(node, std::move(listener), resp_dialect(), port, options);
}

void serve_dialect(actors::Node& node, Listener listener, const Dialect& dialect,
                   std::uint16_t resp_port, const Options& options) {
  const Host host{
      .node_id = node.id(),
      .port = resp_port,
      .max_connections = options.max_connections,
      .look_at_cluster = [&node] { return node.cluster(); },
      .all_trees = [&node](auto done) { node.all_trees(std::move(done)); },
      .restart = [&node](std::string_view path,
                         auto done) { node.restart_anywhere(path, std::move(done)); },
      .encrypted = options.certificate != nullptr,
      .keyring = options.keyring,
      .census = options.census,
  };
  const Dialect spoken = options.certificate ? over_tls(dialect, options.certificate) : dialect;
  const int socket = listener.listen();
  // The node keeps this factory, and with it the open port, through every restart.
  node.add_gateway(dialect.name, [port = std::make_shared<Listener>(std::move(listener)), socket,
                                  host, broker = node.broker(), options, spoken] {
    return make_server(socket, host, broker, options.send_timeout, spoken);
  });
}

}  // namespace muster::resp
