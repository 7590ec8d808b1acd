#pragma once

#include "tests/runtime/simulation/clients/office.hpp"

namespace muster::simulation {

/// Sends and receives the messages of one declared queue, as clients of the SQS API do.
class Mailroom {
 public:
  explicit Mailroom(Office& office) : office_(office), world_(office.world) {}

  void start(Node& node);
  void audit() const;

 private:
  void send(Node& node, Orders::Order& order, const Add& add);
  void receive(Node& node);
  void repeat_receive(Node& node, const std::string& name, const std::optional<Leased>& first);
  void handle(Node& node, const JobRef& receipt);
  void answer(Node& node, const JobRef& receipt);

  Office& office_;
  World& world_;
  std::uint64_t receives_ = 0;
  std::set<std::pair<JobId, Fence>> deletions_;  ///< The receipts that have been used for one.
};

}  // namespace muster::simulation
