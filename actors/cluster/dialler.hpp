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
  /// Starts an attempt, unless one is under way or the last was too recent.
  void dial(const runtime::Address& address, runtime::Instant now);
  std::vector<std::pair<runtime::Address, Descriptor>> take_connected(runtime::Instant now);
  /// Whether an attempt is so young that it may well end within milliseconds.
  [[nodiscard]] bool expects_news(runtime::Instant now) const;

 private:
  struct Attempt {
    runtime::Instant started;
    std::future<runtime::Result<Descriptor>> socket;
  };

  std::map<runtime::Address, Attempt> attempts_;
};

}  // namespace muster::actors
