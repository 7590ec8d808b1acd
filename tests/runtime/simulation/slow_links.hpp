#pragma once

#include <map>
#include <memory>
#include <set>

#include "runtime/replication/pieces.hpp"
#include "tests/runtime/simulation/plan.hpp"

namespace muster::simulation {

/// Connections with the weather's bandwidth and delay, which carry large messages as the actors'
/// do. Each takes all that it is given and keeps it in order, so only a sender's window keeps it
/// short.
class SlowLinks {
 public:
  /// What lies round the links.
  class Ends {
   public:
    [[nodiscard]] virtual bool connected(NodeId from, NodeId to) const = 0;
    virtual void arrive(Envelope&& envelope) = 0;

   protected:
    ~Ends() = default;
  };

  SlowLinks(World& world, const Plan& plan, Ends& ends) : world_(world), plan_(plan), ends_(ends) {}

  void send(Envelope&& envelope);
  /// Its connections end, and what is on them is lost.
  void disconnect(NodeId node);
  /// A router has found a shard's leader again, and so rightly repeats its requests.
  void excuse_repeats(NodeId router, ShardId shard);
  /// Someone has been told that one is `Underway`, perhaps late.
  void note_busy() { busy_at_ = world_.now(); }
  /// When a large message last made its way. Whoever waits for it is patient from then on.
  [[nodiscard]] Micros busy_at() const { return busy_at_; }

 private:
  struct Link {
    NodeId from;
    NodeId to;
    PieceSender sender;
    PieceReceiver receiver;
    Micros free_at{0};
    /// The large requests, entries and chunks that it has carried.
    std::map<Channel, std::set<std::pair<std::uint64_t, std::uint64_t>>> carried;
  };
  using Handle = std::shared_ptr<Link>;

  void send_pieces(const Handle& link);
  void receive(const Handle& link, Piece&& piece);
  void acknowledge(const Handle& link, const PieceAck& ack);
  /// Runs `arrive` once so many bytes have crossed, behind all before them. Returns when.
  Micros transmit(const Handle& link, std::size_t bytes, std::function<void(const Handle&)> arrive);
  const Handle& link(NodeId from, NodeId to);
  static void require_first_copy(Link& link, const Envelope& envelope);

  World& world_;
  const Plan& plan_;
  Ends& ends_;
  std::map<std::pair<NodeId, NodeId>, Handle> links_;
  Micros busy_at_{-1h};
};

}  // namespace muster::simulation
