#pragma once

#include <map>
#include <set>

#include "runtime/replication/message.hpp"
#include "tests/runtime/simulation/plan.hpp"
#include "tests/runtime/simulation/slow_links.hpp"

namespace muster::simulation {

/// Carries envelopes. Between two nodes they keep their order, except as the weather has it.
class Network final : SlowLinks::Ends {
 public:
  using Port = std::function<void(Envelope&&)>;

  Network(World& world, const Plan& plan) : world_(world), plan_(plan) {}

  void attach(NodeId node, Port port);
  /// The peers of a killed process see its connections close. After a power cut they see nothing.
  void detach(NodeId node, bool noticed);
  void post(Envelope&& envelope);

  [[nodiscard]] bool reaches(NodeId from, NodeId to) const { return !cuts_.contains({from, to}); }
  /// One way only.
  void cut(NodeId from, NodeId to);
  void heal();
  /// While it is set, no message is lost, repeated or late, as on connections that hold.
  void set_reliable(bool reliable) { reliable_ = reliable; }
  /// Tells a node that its connection to a peer has broken, and soon after that it is back.
  void flap(NodeId node, NodeId peer);
  [[nodiscard]] Micros busy_at() const { return slow_links_.busy_at(); }

 private:
  [[nodiscard]] bool connected(NodeId from, NodeId to) const override;
  void arrive(Envelope&& envelope) override;
  void carry(Envelope&& envelope);
  void deliver_after(Micros delay, Envelope&& envelope);
  Micros next_in_line(NodeId from, NodeId to);
  void report_link(NodeId node, NodeId peer, bool up, Micros delay);

  World& world_;
  const Plan& plan_;
  std::map<NodeId, Port> ports_;
  std::set<std::pair<NodeId, NodeId>> cuts_;
  std::map<std::pair<NodeId, NodeId>, Micros> last_arrival_;
  bool reliable_ = false;
  SlowLinks slow_links_{world_, plan_, *this};
};

}  // namespace muster::simulation
