#pragma once

#include <future>
#include <map>
#include <vector>

#include "actors/cluster/sockets.hpp"

namespace muster::actors {

/// Connects to peers without ever blocking its caller. Each attempt has a short-lived thread of its
/// own, so that a silent host or name server delays no other.
class Dialler {
 public:
  /// It never dials the node's own port, which is `bound` there.
  explicit Dialler(runtime::Address bound) : bound_(std::move(bound)) {}

  /// Starts an attempt, unless one is under way or the last was too recent. It tries a name's
  /// addresses in random order, and takes the first that connects.
  void dial(const runtime::Address& address, runtime::Instant now);
  /// For a name that may stand for several nodes: its addresses, when it was last looked up.
  std::vector<runtime::Address> addresses_of(const runtime::Address& name, runtime::Instant now);
  std::vector<std::pair<runtime::Address, Descriptor>> take_connected(runtime::Instant now);
  /// Whether an attempt has only just started, so that its result is worth polling for.
  [[nodiscard]] bool expects_news(runtime::Instant now) const;

 private:
  struct Attempt {
    runtime::Instant started;
    std::future<runtime::Result<Descriptor>> socket;
  };
  struct LookUp {
    runtime::Instant started;
    std::future<runtime::Result<std::vector<runtime::Address>>> answer;
    std::vector<runtime::Address> known;
  };

  runtime::Address bound_;
  std::map<runtime::Address, Attempt> attempts_;
  std::map<runtime::Address, LookUp> look_ups_;
};

}  // namespace muster::actors
