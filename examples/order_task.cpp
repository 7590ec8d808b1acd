// An order that is charged, waits for a person's approval, and is then shipped or refunded.
// Kill it at any moment and run it again: it goes on where it was.
//
// Usage: order-task [PORT]

#include <iostream>
#include <muster/muster.hpp>
#include <thread>

using namespace std::chrono_literals;

struct Order {
  std::string item;
  int cents = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Order, item, cents)

void say(const std::string& line) { std::cout << line + '\n' << std::flush; }

// Stand-ins for a bank and a depot. Real ones use the key to recognise a repeated request.

std::string charge(const Order& order, const std::string& key) {
  say("bank: charging " + std::to_string(order.cents) + " cents under the key " + key);
  return "payment-1";
}

void refund(const std::string& key) { say("bank: refunding any charge under the key " + key); }

std::string ship(const Order& order, const std::string& payment, const std::string& key) {
  say("depot: shipping a " + order.item + ", paid by " + payment + ", under the key " + key);
  return "parcel-1";
}

std::string fulfil(muster::Context& job, const Order& order) {
  const auto payment = job.step(
      "charge", {.attempts = 5, .undo = muster::Undo{"refunds", job.idempotency_key("charge")}},
      [&] { return charge(order, job.idempotency_key()); });

  const auto answer = job.await_for<muster::Bytes>("approval", 72h);
  if (!answer) throw muster::Fatal{"nobody answered in three days"};
  if (answer->data != "yes") throw muster::Fatal{"it was not approved"};

  return job.step("ship", [&] { return ship(order, payment, job.idempotency_key()); });
}

int run(std::uint16_t port) {
  auto node = muster::Node::open("orders-data", {.port = port});
  node.work<Order>("orders", {.lease = 2s}, fulfil);
  node.work<std::string>("refunds", {.lease = 2s}, refund);

  // While this order is unfinished, adding it again only finds it.
  const muster::Job order = node.add("orders", Order{"piano", 450'000}, {.unique = "order-1"});
  say("To approve, or with \"no\" to refuse: muster signal " + order.id() +
      " approval yes --server 127.0.0.1:" + std::to_string(node.port().value_or(port)));
  try {
    say("Shipped as " + order.wait<std::string>());
    return 0;
  } catch (const muster::Error& error) {
    say(std::string{"Not shipped: "} + error.what());
  }
  // The refund would wait for the next run, but the customer should not have to.
  const auto is_undoing = [&] {
    int open = 0;
    for (const muster::JobEvent& line : order.history()) {
      if (line.event == "undo") ++open;
      if (line.event == "undo-ended") --open;
    }
    return open > 0;
  };
  while (is_undoing()) std::this_thread::sleep_for(20ms);
  return 1;
}

int main(int argc, char** argv) {
  try {
    return run(argc > 1 ? muster::decode<std::uint16_t>(argv[1]) : 7711);
  } catch (const muster::Error& error) {
    std::cerr << "order-task [PORT]: " << error.what() << '\n';
    return 2;
  }
}
