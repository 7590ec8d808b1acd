#pragma once

#include "tests/runtime/simulation/clients/office.hpp"
#include "tests/runtime/simulation/rules/wallet_rules.hpp"

namespace muster::simulation {

/// The customers of some wallets, which are actors in two queues. Nothing prepares those: the first
/// is spread by an order from outside, and the second by a payment from the first.
class Bank {
 public:
  Bank(Office& office, WalletRules& rules);

  void start(Node& node);

  [[nodiscard]] Office& office() const { return office_; }
  [[nodiscard]] WalletRules& rules() const { return rules_; }
  /// Those that have had a message.
  [[nodiscard]] std::vector<std::string> open_queues() const;
  /// Gives a payment a body.
  Orders::Order& order(Payment payment);
  /// A timer that makes its wallet pay another.
  ActorChange::Timer standing_order(std::string name);

  static NewJob message(const Wallet& to, std::string body);

 private:
  Wallet some_wallet(const std::vector<std::string>& queues);
  std::vector<Payment::Leg> some_legs(std::size_t count, bool asks);
  void place_orders(Node& node);
  void send(Node& node, Orders::Order& order, const Add& add, bool regrets);

  Office& office_;
  World& world_;
  WalletRules& rules_;
  std::vector<std::string> queues_;
};

}  // namespace muster::simulation
