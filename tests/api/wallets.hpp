#pragma once

// An actor for tests, whose message `Do` runs whatever the test has scripted.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <functional>
#include <muster/muster.hpp>
#include <mutex>

#include "tests/actors/pool/waiting.hpp"
#include "tests/api/errors.hpp"

namespace muster::tests {

using namespace std::chrono_literals;

struct Balance {
  int cents = 0;
  std::string notes;
};
struct Deposit {
  int cents = 0;
};
struct Transfer {
  std::string to;
  int cents = 0;
};
struct Do {
  std::string what;
};
struct Read {};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Balance, cents, notes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Deposit, cents)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Transfer, to, cents)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Do, what)

struct Wallet;

/// What one host's wallets share with their test.
struct Script {
  std::function<void(Wallet&, const std::string& what)> run;
  std::function<void()> on_passivate = [] {};
  std::atomic<int> activated = 0;
  std::atomic<int> passivated = 0;
  std::atomic<int> alive = 0;
};

struct Wallet : DurableActor<Balance, Deposit, Transfer, Do, Read> {
  using DurableActor::ask;
  using DurableActor::cancel_timer;
  using DurableActor::forget;
  using DurableActor::job;
  using DurableActor::key;
  using DurableActor::set_timer;
  using DurableActor::state;
  using DurableActor::tell;

  explicit Wallet(Script* script) : script_(*script) { ++script_.alive; }
  ~Wallet() override { --script_.alive; }

  int on(const Deposit& deposit) { return state().cents += deposit.cents; }
  void on(const Transfer& transfer) {
    state().cents -= transfer.cents;
    tell<Wallet>(transfer.to, Deposit{transfer.cents});
  }
  int on(const Do& order) {
    script_.run(*this, order.what);
    return state().cents;
  }
  [[nodiscard]] int on(Read /*read*/) const { return state().cents; }

  void on_activate() override { ++script_.activated; }
  void on_passivate() override {
    ++script_.passivated;
    script_.on_passivate();
  }

 private:
  Script& script_;
};

/// Its state is no wallet's.
struct Ledger : DurableActor<int, Deposit> {
  int on(const Deposit& deposit) { return state() += deposit.cents; }
};

inline DurableRef<Wallet> wallet(const Node& node, std::string_view key) {
  return node.actor<Wallet>("wallets", key);
}

/// One message for each of the wallets "0", "1" and so on.
template <class Message>
std::vector<Job> tell_each(const Node& node, int wallets, const Message& message) {
  std::vector<std::pair<std::string, Message>> messages;
  messages.reserve(wallets);
  for (int number = 0; number < wallets; ++number)
    messages.emplace_back(std::to_string(number), message);
  return node.tell_many<Wallet>("wallets", messages);
}

inline void wait_for_all(const std::vector<Job>& jobs) {
  for (const Job& job : jobs) job.wait();
}

/// The entries below "pools/wallets/activations".
inline std::vector<TreeEntry> activations(const Node& node) {
  TreeEntry entry = node.tree();
  for (const char* id : {"pools", "wallets", "activations"}) {
    const auto child = std::ranges::find(entry.children, id, &TreeEntry::id);
    if (child == entry.children.end()) return {};
    entry = TreeEntry{*child};
  }
  return entry.children;
}

}  // namespace muster::tests
