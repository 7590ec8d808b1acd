#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "actors/cluster/handshaker.hpp"
#include "actors/cluster/peer_protocol.hpp"

namespace muster::actors {

/// While it lives, it tells those who call on the cluster port that this node is a candidate.
class Candidacy {
 public:
  /// A call from a cluster that has a member at this node's address.
  struct Summons {
    std::string from;
    runtime::Instant at;
  };

  Candidacy(Candidate candidate, std::shared_ptr<const tls::Certificate> certificate,
            Descriptor listener);

  void set_address(runtime::Address address);
  [[nodiscard]] Candidate candidate() const;
  [[nodiscard]] std::optional<Summons> last_summons() const;

 private:
  void run(const std::stop_token& stop);
  void answer(Handshaker::Handshake call);

  mutable std::mutex mutex_;
  std::condition_variable_any called_;
  bool has_calls_ = false;
  Candidate candidate_;
  std::optional<Summons> last_summons_;
  Handshaker handshaker_;
  std::jthread thread_{[this](const std::stop_token& stop) { run(stop); }};
};

}  // namespace muster::actors
