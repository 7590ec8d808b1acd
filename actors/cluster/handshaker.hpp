#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "actors/cluster/mutual_tls.hpp"
#include "actors/cluster/sockets.hpp"

namespace muster::actors {

/// Accepts on the cluster port, and holds each connection until its handshake is over: that of TLS,
/// in both directions, or without TLS the caller's first message. It has a thread of its own and
/// limits how many it holds, so that unknown callers can neither delay Raft's messages nor use up
/// the node's open files.
class Handshaker {
 public:
  struct Handshake {
    Descriptor socket;
    std::optional<MutualTls> tls;
    std::optional<runtime::Address> dialled;  ///< Unset for a connection that came in.
    std::string remote;
    runtime::Instant deadline;
    std::optional<std::string> refusal;  ///< With one, the socket has been closed.
    std::string greeting;                ///< Without TLS: what has been read.
  };

  /// A worker node has no `listener`, and `certificate` may be null. `notify` is called, on that
  /// thread, when there is something for `take_ended`.
  Handshaker(std::shared_ptr<const tls::Certificate> certificate, Descriptor listener,
             std::function<void()> notify);
  ~Handshaker();

  /// Starts the TLS handshake of a connection that this node has dialled.
  void add_dialled(const runtime::Address& dialled, Descriptor socket);
  /// Those whose handshakes have ended, well or not.
  std::list<Handshake> take_ended();

 private:
  using Place = std::list<Handshake>::iterator;

  void run(const std::stop_token& stop);
  [[nodiscard]] bool may_accept();
  void accept_one();
  void make_room();
  void advance(Place handshake);
  void end(Place handshake, std::optional<std::string> refusal);

  std::shared_ptr<const tls::Certificate> certificate_;
  Descriptor listener_;
  Descriptor alarm_;
  std::function<void()> notify_;
  std::list<Handshake> shaking_;  // The oldest first.
  runtime::Instant accept_at_;

  std::mutex mutex_;
  std::list<Handshake> dialled_;
  std::list<Handshake> ended_;

  std::jthread thread_;
};

}  // namespace muster::actors
