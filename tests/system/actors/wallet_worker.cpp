// Usage: wallet-worker HOST:PORT[,HOST:PORT...]
// A worker node whose actors count all that reaches them. It prints a line once it hosts them.

#include <csignal>
#include <cstdint>
#include <iostream>
#include <map>
#include <muster/muster.hpp>
#include <span>

namespace {

using namespace std::chrono_literals;

struct Transfer {
  std::string to;
  std::int64_t cents = 0;
  bool audited = false;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Transfer, to, cents, audited)

struct Deposit {
  std::string from;
  std::int64_t number = 0;  ///< Among those from that wallet to this one.
  std::int64_t cents = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Deposit, from, number, cents)

struct Audit {
  std::int64_t cents = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Audit, cents)

struct Poison {};
struct Crash {};
struct Look {};

struct Account {
  std::int64_t cents = 0;
  std::map<std::string, std::int64_t> sent;
  std::map<std::string, std::int64_t> received;
  std::int64_t out_of_order = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Account, cents, sent, received, out_of_order)

struct Auditor : muster::DurableActor<std::int64_t, Audit> {
  void on(const Audit& audit) { state() += audit.cents; }
};

struct Wallet : muster::DurableActor<Account, Transfer, Deposit, Poison, Crash, Look> {
  void on(const Transfer& transfer) {
    state().cents -= transfer.cents;
    if (transfer.audited) ask<Auditor>(transfer.to, Audit{transfer.cents});
    tell<Wallet>(transfer.to, Deposit{key(), ++state().sent[transfer.to], transfer.cents});
  }

  void on(const Deposit& deposit) {
    state().cents += deposit.cents;
    if (deposit.number != ++state().received[deposit.from]) ++state().out_of_order;
  }

  void on(const Poison& /*poison*/) {
    state().cents = -1;
    throw std::runtime_error{"poisoned"};
  }

  void on(const Crash& /*crash*/) { state().cents = std::raise(SIGKILL); }

  std::int64_t on(const Look& /*look*/) { return state().cents; }
};

}  // namespace

int main(int argc, char** argv) {
  const std::span arguments{argv, static_cast<std::size_t>(argc)};
  auto node = muster::Node::connect({arguments.back()});
  node.host<Auditor>("auditors", {.lease = 1s});
  node.host<Wallet>("wallets", {.lease = 1s});
  std::cout << "hosting" << std::endl;
  node.run_until_signal();
}
