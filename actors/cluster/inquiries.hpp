#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "actors/cluster/links.hpp"

namespace muster::actors {

/// A question about other nodes' trees. Whoever drops it last, however that comes about, has its
/// answers so far passed on.
class Inquiry {
 public:
  struct Finding {
    bool worker = false;
    TreeAnswer answer;
  };
  using Findings = std::map<runtime::NodeId, Finding>;

  /// With no path it asks every peer for its tree. With one, it asks the peers whose names start
  /// with `node_prefix` to restart it.
  Inquiry(std::string node_prefix, std::optional<std::string> restart,
          std::function<void(Findings)> done)
      : node_prefix_(std::move(node_prefix)),
        restart_(std::move(restart)),
        done_(std::move(done)) {}
  Inquiry(const Inquiry&) = delete;
  ~Inquiry() { done_(std::move(findings_)); }

 private:
  friend class Inquiries;

  std::string node_prefix_;
  std::optional<std::string> restart_;
  std::function<void(Findings)> done_;
  Findings findings_;
  std::map<runtime::NodeId, bool> awaited_;
  runtime::Instant deadline_;
};

/// The inquiries that wait for peers.
class Inquiries {
 public:
  void start(std::shared_ptr<Inquiry> inquiry, Links& links, runtime::Instant now);
  void answered(runtime::NodeId node, TreeAnswer answer);
  void expire(runtime::Instant now);

 private:
  std::map<std::uint64_t, std::shared_ptr<Inquiry>> open_;
};

}  // namespace muster::actors
