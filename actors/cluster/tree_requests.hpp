#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "actors/cluster/links.hpp"

namespace muster::actors {

/// A question about other nodes' trees. Its destructor passes on the answers so far, so `done` is
/// called even if the cluster actor dies.
class TreeRequest {
 public:
  struct PeerAnswer {
    bool worker = false;
    TreeAnswer answer;
  };
  using Answers = std::map<runtime::NodeId, PeerAnswer>;

  /// With no path it asks every peer for its tree. With one, it asks the peers whose names start
  /// with `node_prefix` to restart it.
  TreeRequest(std::string node_prefix, std::optional<std::string> restart,
              std::function<void(Answers)> done)
      : node_prefix_(std::move(node_prefix)),
        restart_(std::move(restart)),
        done_(std::move(done)) {}
  TreeRequest(const TreeRequest&) = delete;
  ~TreeRequest() { done_(std::move(answers_)); }

 private:
  friend class TreeRequests;

  std::string node_prefix_;
  std::optional<std::string> restart_;
  std::function<void(Answers)> done_;
  Answers answers_;
  std::map<runtime::NodeId, bool> awaited_;
  runtime::Instant deadline_;
};

/// The requests that wait for peers.
class TreeRequests {
 public:
  void start(std::shared_ptr<TreeRequest> request, Links& links, runtime::Instant now);
  void answered(runtime::NodeId node, TreeAnswer answer);
  void expire(runtime::Instant now);

 private:
  std::map<std::uint64_t, std::shared_ptr<TreeRequest>> open_;
};

}  // namespace muster::actors
