#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "actors/node/node.hpp"
#include "actors/pool/pool.hpp"
#include "api/client.hpp"
#include "api/durable/host.hpp"
#include "api/manual_clock.hpp"
#include "api/presences.hpp"
#include "api/stop_signals.hpp"
#include "api/tasks/journal.hpp"
#include "muster/node.hpp"

namespace muster::detail {

inline constexpr const char* loopback = "127.0.0.1";

/// A node's certificate for its peers, and where that comes from.
struct PeerTls {
  /// Throws `Error`, as does `reload`.
  explicit PeerTls(const TlsFiles& given);
  void reload() const;

  tls::Files files;
  std::shared_ptr<tls::Certificate> certificate = std::make_shared<tls::Certificate>();
};

/// What a `Node` is made of.
struct NodeParts {
  /// Throws `Error` if the node cannot start.
  explicit NodeParts(const actors::NodeOptions& options);

  void start_pool(actors::PoolOptions options, actors::WorkerFactory make_worker);
  /// Any branch of `pools`.
  bool stop_pool(const std::string& name);
  [[nodiscard]] std::vector<actors::Pool> pools() const;
  void start_host(std::string_view queue, const HostOptions& options, ActorClass actor_class);
  [[nodiscard]] std::vector<durable::Host> hosts() const;
  [[nodiscard]] StepLink step_link() const;
  /// For a pool of functions, whose handlers may stay warm. It makes the `pool` fetch for them.
  [[nodiscard]] std::shared_ptr<TaskServices> keep_warm(actors::PoolOptions& pool,
                                                        const WorkOptions& options);
  void shut_down();

  const std::shared_ptr<actors::Clock> clock;
  Latch ended;  ///< Opens once the node has failed, or begins to shut down.
  actors::Node node;
  const std::shared_ptr<Client> client;
  Presences presences{node.broker(), [this](const std::string& name) { stop_pool(name); }};
  std::string client_bind = loopback;  ///< The address of the ports that ask for no token.
  std::optional<std::uint16_t> port;
  std::optional<PeerTls> tls;
  std::shared_ptr<ManualClock> manual_clock;  ///< Only a `TestNode` has one.

 private:
  /// Throws `Error` unless a pool or a host can start with these options, which it suits to the
  /// clock.
  void prepare(actors::PoolOptions& options) const;
  /// Once its branch has stopped, if a host has that queue.
  void forget_host(const std::string& queue);

  mutable std::mutex mutex_;
  std::vector<actors::Pool> pools_;
  std::vector<durable::Host> hosts_;
  const std::shared_ptr<durable::HostedClasses> hosted_ =
      std::make_shared<durable::HostedClasses>();
  std::multimap<std::string, std::shared_ptr<TaskServices>> warm_;  ///< By the pool's name.
};

/// Runs `start`, and throws its `std::runtime_error` as `cannot_start`.
void start_or_throw(const std::function<void()>& start);

/// For handlers that run in this process.
actors::PoolOptions to_pool_options(std::string_view queue, const WorkOptions& options);

}  // namespace muster::detail
