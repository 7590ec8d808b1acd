// `fleet work MEMBERS` hosts the actors. `fleet drive MEMBERS` plays the riders and the scooters'
// radios, and then checks the books.

#include <iostream>
#include <thread>
#include <utility>
#include <vector>

#include "examples/fleet/fleet.hpp"

namespace fleet {
namespace {

using namespace std::chrono_literals;

constexpr int scooters = 50;
constexpr int riders = 20;
constexpr int rounds = 20;
constexpr int first_deposit = 14'000;
/// Its battery dies halfway.
constexpr int flat_scooter = 7;

std::string scooter_key(int number) { return "scooter-" + std::to_string(number); }
std::string rider_key(int number) { return "rider-" + std::to_string(number); }

void work(muster::Node& node) {
  // A message that a dead worker was handling waits for this long.
  const muster::HostOptions options{.concurrency = 4, .lease = 2s};
  node.host<Wallet>(Wallet::queue, options);
  node.host<Scooter>(Scooter::queue, options);
  std::cout << "hosting\n" << std::flush;
  node.run_until_signal();
}

/// Tells each scooter what `message_for(its number)` gives, and waits until all have handled it.
template <class MessageFor>
void tell_scooters(muster::Node& node, bool with_flat_one, MessageFor message_for) {
  std::vector<std::pair<std::string, decltype(message_for(0))>> messages;
  for (int number = 0; number < scooters; ++number) {
    if (with_flat_one || number != flat_scooter)
      messages.emplace_back(scooter_key(number), message_for(number));
  }
  for (const muster::Job& job : node.tell_many<Scooter>(Scooter::queue, messages)) job.wait();
}

void send_heartbeats(muster::Node& node, bool with_flat_one) {
  tell_scooters(node, with_flat_one, [](int) { return Heartbeat{}; });
}

void ride(muster::Node& node) {
  for (int number = 0; number < riders; ++number)
    node.actor<Wallet>(Wallet::queue, rider_key(number)).tell(Deposit{first_deposit});
  for (int round = 1; round <= rounds; ++round) {
    const bool with_flat_one = round <= rounds / 2;
    std::cout << "round " << round << " of " << rounds << '\n' << std::flush;
    send_heartbeats(node, with_flat_one);
    tell_scooters(node, with_flat_one, [round](int number) {
      return Ride{rider_key((number + round) % riders), 100 + (37 * number + 91 * round) % 400};
    });
  }
}

Meter meter_of(muster::Node& node, int number) {
  return node.actor<Scooter>(Scooter::queue, scooter_key(number)).state();
}

void await_silence(muster::Node& node) {
  while (meter_of(node, flat_scooter).online) {
    std::this_thread::sleep_for(200ms);
    send_heartbeats(node, false);
  }
  std::cout << scooter_key(flat_scooter) << " has gone offline\n";
}

/// Returns whether the books balance.
bool audit(muster::Node& node) {
  const auto wallet = [&](const std::string& key) {
    return node.actor<Wallet>(Wallet::queue, key);
  };
  int left = 0;
  for (int number = 0; number < riders; ++number) left += wallet(rider_key(number)).state();
  Meter all;
  for (int number = 0; number < scooters; ++number) {
    const Meter meter = meter_of(node, number);
    all.rides += meter.rides;
    all.declined += meter.declined;
    all.takings += meter.takings;
  }
  // The last payments may still be on their way.
  const auto deadline = std::chrono::steady_clock::now() + 1min;
  while (wallet("operator").state() < all.takings && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(50ms);
  const int earned = wallet("operator").state();

  for (const auto& [figure, what] : {std::pair{all.rides, "rides were paid for"},
                                     {all.declined, "rides were declined"},
                                     {riders * first_deposit, "cents were deposited"},
                                     {left, "cents are left in riders' wallets"},
                                     {earned, "cents are in the operator's wallet"},
                                     {all.takings, "cents are on the scooters' meters"}}) {
    std::cout << fmt::format("{:7}  {}\n", figure, what);
  }
  return left + earned == riders * first_deposit && earned == all.takings;
}

int drive(muster::Node& node) {
  ride(node);
  await_silence(node);
  const bool exact = audit(node);
  std::cout << (exact ? "The total is exact.\n" : "The books do not balance.\n");
  return exact ? 0 : 1;
}

}  // namespace
}  // namespace fleet

int main(int argc, char** argv) try {
  const std::string_view role = argc == 3 ? argv[1] : "";
  if (role != "work" && role != "drive") {
    std::cerr << "usage: fleet work|drive HOST:CLUSTER_PORT[,...]\n";
    return 2;
  }
  auto node = muster::Node::connect({argv[2]});
  if (role == "drive") return fleet::drive(node);
  fleet::work(node);
} catch (const std::exception& error) {
  std::cerr << "fleet: " << error.what() << '\n';
  return 1;
}
