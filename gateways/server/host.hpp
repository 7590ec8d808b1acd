#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "actors/cluster/status.hpp"
#include "gateways/auth/access.hpp"
#include "gateways/server/buffers.hpp"
#include "gateways/server/polls.hpp"
#include "protocol/operations/node.hpp"
#include "protocol/resp/writer.hpp"

namespace muster::gateway {

class Census;
class TestBroker;

/// A port's counts, as in `protocol::Traffic`.
struct Traffic {
  std::atomic<std::uint64_t> accepted, rejected, commands, refused, shed, bytes_in, bytes_out;
};

/// What requests know of the node, beside its broker. Each loop has a copy.
struct Host {
  std::string node_id;
  std::uint16_t port = 0;
  std::size_t max_connections = 0;
  std::size_t spare_connections = 0;
  // As those of `actors::Node`.
  std::function<actors::ClusterStatus()> look_at_cluster;
  std::function<void(std::function<void(std::vector<actors::NodeTree>)>)> all_trees;
  std::function<void(std::string_view path, std::function<void(bool)>)> restart;
  bool encrypted = false;                   ///< The port speaks TLS.
  std::shared_ptr<const Keyring> keyring;   ///< Null if the node asks for no tokens.
  std::shared_ptr<Census> census;           ///< Null if it takes none.
  std::shared_ptr<TestBroker> test_broker;  ///< Null unless the node is for tests.
  std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
  /// What the sessions' time limits go by.
  std::function<std::chrono::steady_clock::time_point()> now = std::chrono::steady_clock::now;
  std::shared_ptr<Traffic> traffic = std::make_shared<Traffic>();
  std::shared_ptr<Buffers> buffers = std::make_shared<Buffers>();
  /// The loop drops it at each turn, so that thousands of commands share one look.
  mutable std::optional<actors::ClusterStatus> cluster_seen;
  /// This loop's part of `Traffic::refused`.
  mutable std::uint64_t refused = 0;

  void count_refused(std::uint64_t commands) const {
    refused += commands;
    traffic->refused += commands;
  }

  [[nodiscard]] const actors::ClusterStatus& cluster() const {
    if (!cluster_seen) cluster_seen = look_at_cluster();
    return *cluster_seen;
  }

  /// Null unless the node has this token now.
  [[nodiscard]] std::shared_ptr<const Permit> permit_of(const std::optional<Digest>& token) const {
    return keyring && token ? keyring->find(*token) : nullptr;
  }

  [[nodiscard]] std::string too_many_clients() const {
    return "max number of clients reached; the limit is " + std::to_string(max_connections);
  }

  /// The members that stay, whether they are up or not.
  [[nodiscard]] std::size_t cluster_size() const {
    return std::ranges::count(cluster().members, false, &actors::ClusterStatus::Member::leaving);
  }
};

enum class ClientId : std::uint64_t {};

/// What requests know of their connection.
struct Client {
  ClientId id{};
  std::string peer;     ///< Its address and port.
  std::string dialled;  ///< The address and port by which it reached this node.
  std::string name;
  protocol::RespVersion resp_version = protocol::RespVersion::resp2;
  Polls polls;
  std::optional<Digest> credential;
  bool trusted = false;  ///< The node itself is asking, and needs no token.
  bool surplus = false;  ///< It is past the limit, and is refused all but one probe.
};

}  // namespace muster::gateway
