// A shop publishes each order once, and four systems that know nothing of each other react.

#include <filesystem>
#include <iostream>
#include <map>
#include <muster/muster.hpp>
#include <mutex>
#include <syncstream>
#include <thread>

namespace {

using namespace std::chrono_literals;

struct Order {
  int number = 0;
  std::string customer;
  int cents = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Order, number, customer, cents)

std::osyncstream say() { return std::osyncstream{std::cout}; }

/// Stands for a database. A record may be handled twice, so the total is stored together with the
/// offset that it has reached, in one transaction. That is what makes the second time harmless.
class Books {
 public:
  void enter(const muster::Record<Order>& order) {
    const std::lock_guard transaction{mutex_};
    std::uint64_t& next = next_offset_[order.id.partition];
    if (order.id.offset < next) {
      say() << "books: order " << order.value.number << " is already entered: partition "
            << order.id.partition << " has reached offset " << next << '\n';
      return;
    }
    cents_ += order.value.cents;
    next = order.id.offset + 1;
    say() << "books: entered order " << order.value.number << '\n';
  }

  int cents() {
    const std::lock_guard transaction{mutex_};
    return cents_;
  }

 private:
  std::mutex mutex_;
  int cents_ = 0;
  std::map<std::uint16_t, std::uint64_t> next_offset_;
};

template <class Condition>
void wait_until(const Condition& holds) {
  while (!holds()) std::this_thread::sleep_for(10ms);
}

void run_shop(const std::filesystem::path& folder) {
  const std::vector<Order> today{{1, "ada", 1200}, {2, "bob", 450}, {3, "ada", 800}};
  Books books;
  auto node = muster::Node::open(folder);
  const muster::Topic orders = node.topic("orders");
  orders.configure({.partitions = 2});

  // Work that needs retries of its own comes as jobs, through a queue that subscribes.
  orders.subscribe("shipping");
  node.work<Order>("shipping", [](muster::Context& job, const Order& order) {
    say() << "shipping: packed order " << order.number << '\n';
    job.emit("shipments", order.number);  // In the same change as the job's success.
  });

  // Those that follow the log in order are consumer groups.
  node.consume<Order>("orders", "books", [&](const auto& order) { books.enter(order); });
  node.consume<Order>("orders", "mail", [](const muster::Record<Order>& order) {
    say() << "mail: thanked " << order.key << " for order " << order.value.number << '\n';
  });

  for (const Order& order : today)
    orders.append(order, {.key = order.customer, .dedup = std::to_string(order.number)});
  wait_until([&] { return orders.lag("books") == 0 && orders.lag("mail") == 0; });
  wait_until([&] { return node.topic("shipments").read<int>({}).size() == today.size(); });

  say() << "\nA fourth system arrives, and starts from the first order.\n";
  node.consume<Order>("orders", "loyalty", [](const muster::Record<Order>& order) {
    say() << "loyalty: " << order.value.cents / 100 << " points for " << order.key << '\n';
  });
  wait_until([&] { return orders.lag("loyalty") == 0; });

  say() << "\nThe books hold " << books.cents() << " cents, and are given every order again.\n";
  orders.seek("books", muster::From::earliest);
  wait_until([&] { return orders.lag("books") == 0; });
  say() << "The books still hold " << books.cents() << " cents.\n";
}

}  // namespace

int main() {
  // The books are only in memory, so each run starts on a folder of its own.
  std::string folder = std::filesystem::temp_directory_path() / "muster-orders-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    std::cerr << "cannot make " << folder << '\n';
    return 1;
  }
  run_shop(folder);
  std::filesystem::remove_all(folder);
}
