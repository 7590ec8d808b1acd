#include "tests/runtime/simulation/clients/bank.hpp"

namespace muster::simulation {

Bank::Bank(Office& office, WalletRules& rules)
    : office_(office), world_(office.world), rules_(rules) {
  // The number decides the queue's home.
  for (const char letter : {'a', 'b'})
    queues_.push_back(fmt::format("{}-{}{}", Menu::wallets, letter, world_.below(10)));
}

void Bank::start(Node& node) {
  if (!office_.menu.has(Feature::actors)) return;
  office_.repeat(node, 7s, [this, &node] {
    if (node.level() < 3) return;
    const std::vector<std::string> open = open_queues();
    if (open.empty() || !world_.one_in(6)) return place_orders(node);
    // This also hands back the message that is running.
    const Wallet wallet = some_wallet(open);
    office_.caller.ask(node,
                       ChangeActor{wallet.queue, wallet.key, {.timers = {standing_order("nudge")}}},
                       {ErrorCode::no_space});
  });
}

std::vector<std::string> Bank::open_queues() const {
  std::vector<std::string> open = queues_;
  std::erase_if(open, [&](const std::string& queue) { return !rules_.has_had_a_message(queue); });
  return open;
}

Orders::Order& Bank::order(Payment payment) {
  Orders::Order& order = office_.orders.place(Role::payment);
  rules_.define(order.name(), std::move(payment));
  return order;
}

ActorChange::Timer Bank::standing_order(std::string name) {
  return {std::move(name), world_.pick<Millis>({5ms, 200ms, 1500ms}),
          order({some_legs(world_.below(2), false)}).name()};
}

NewJob Bank::message(const Wallet& to, std::string body) {
  return {to.queue, std::move(body), {.scheduling = Scheduling{.key = to.key, .to_actor = true}}};
}

Wallet Bank::some_wallet(const std::vector<std::string>& queues) {
  return {world_.pick(queues), world_.pick<std::string>({"ada", "bob", "fay"})};
}

std::vector<Payment::Leg> Bank::some_legs(std::size_t count, bool asks) {
  std::vector<Payment::Leg> legs;
  while (legs.size() < count) {
    const auto cents = static_cast<std::int64_t>(1 + world_.below(99));
    legs.push_back({some_wallet(queues_), cents, asks && !world_.one_in(4)});
  }
  return legs;
}

void Bank::place_orders(Node& node) {
  const std::vector<std::string> open = open_queues();
  const Wallet payer = some_wallet(open.empty() ? std::vector{queues_.front()} : open);
  const auto place = [&](const Wallet& wallet, std::vector<Payment::Leg> legs, bool regrets) {
    Orders::Order& placed = order({std::move(legs)});
    Add add{message(wallet, placed.body)};
    add.job.options.scheduling.edit().dedup = placed.name();
    send(node, placed, add, regrets);
  };
  if (const bool opens = open.size() < queues_.size(); opens || world_.one_in(5)) {
    // They make a run, and follow each other closely while the second queue is being spread.
    std::vector<Payment::Leg> legs = some_legs(1, false);
    if (opens) legs.front().to.queue = queues_.back();
    for (auto count = 3 + world_.below(4); count > 0; --count) place(payer, legs, world_.one_in(4));
  } else if (world_.one_in(3)) {
    const Wallet other = some_wallet(open);
    place(payer, {{other, 1, true}}, false);
    place(other, {{payer, 2, true}}, false);
  } else {
    place(payer, some_legs(1 + world_.below(3), true), false);
  }
}

/// Only an order that asks nobody can be cancelled without losing money.
void Bank::send(Node& node, Orders::Order& order, const Add& add, bool regrets) {
  office_.caller.ask(
      node, add, {ErrorCode::no_space}, [this, &node, &order, add, regrets](const Reply& reply) {
        if (timed_out(reply) && office_.working()) send(node, order, add, regrets);
        if (failed(reply)) return;
        order.accepted = true;
        if (!regrets) return;
        node.tenant().after(world_.between(0ms, 20ms),
                            [this, &node, id = std::get<Added>(reply).id] {
                              office_.caller.ask(node, Bulk{Bulk::Action::cancel, {{id}}});
                            });
      });
}

}  // namespace muster::simulation
