#pragma once

#include "tests/runtime/simulation/rules/chronicle.hpp"

namespace muster::simulation {

/// An actor, whose state is a `Balance`.
struct Wallet {
  std::string queue;
  std::string key;

  auto operator<=>(const Wallet&) const = default;
};

struct Balance {
  std::int64_t cents = 1'000;
  std::uint64_t messages = 0;  ///< That it has handled.

  static Balance read(const std::optional<std::string>& state);
  [[nodiscard]] std::string text() const { return fmt::format("{} {}", cents, messages); }
  bool operator==(const Balance&) const = default;
};

/// What a message to a wallet means. Its body is only a name for this.
struct Payment {
  /// A payment that its receiver is to make.
  struct Leg {
    Wallet to;
    std::int64_t cents = 0;
    bool asks = false;  ///< The payer is debited only once it has the answer.
  };

  std::vector<Leg> onward;  ///< The first is the receiver's, the next that one's, and so on.
  std::int64_t cents = 0;
  std::optional<Wallet> from;
  std::uint64_t sequence = 0;  ///< It never falls among the messages of that sender.
};

/// What a handler has made of a message, which may or may not be accepted.
struct Handling {
  Balance before;
  Balance after;
  std::optional<ActorChange::Timer> alarm;  ///< Without a body it is cancelled.
};

/// Each message is applied once, in order and to the latest state, so no cent is made or lost.
class WalletRules {
 public:
  static constexpr auto alarm_name = "alarm";  ///< The timer that only handlers set.

  WalletRules(World& world, const Chronicle& chronicle) : world_(world), chronicle_(chronicle) {}

  // Clients say what they are about to send.
  void define(std::string name, Payment payment) {
    payments_[std::move(name)] = std::move(payment);
  }
  void propose(const JobRef& token, Handling handling);

  [[nodiscard]] const Payment& payment_in(const std::string& body) const;
  [[nodiscard]] bool has_had_a_message(const std::string& queue) const;

  /// After each entry.
  void check(const Chapter& chapter);
  /// Once every message has finished, and no timer or letter is left.
  void audit() const;

 private:
  struct Account {
    ShardId shard = 0;
    Balance balance;
    Fence fence{};                          ///< Of its latest finish.
    std::string alarm;                      ///< The body of the one that is set,
    ElapsedTime due;                        ///< and its time.
    std::map<Wallet, std::uint64_t> heard;  ///< The latest `sequence` of each sender.
  };

  void check_arrival(const Life& life);
  void check_success(const Chapter& chapter, const Life& life);
  void check_cycle(const Life& ask);
  [[nodiscard]] bool closes_a_cycle(const Life& ask) const;

  World& world_;
  const Chronicle& chronicle_;
  std::map<std::string, Payment, std::less<>> payments_;
  std::map<std::string, Micros> arrived_;  // By body.
  Micros cycle_broken_{-1};
  std::map<std::pair<JobId, Fence>, Handling> handlings_;
  std::map<Wallet, Account> accounts_;
};

}  // namespace muster::simulation
