#pragma once

// Rental scooters, which charge their rides to wallets.

#include <muster/durable_actor.hpp>
#include <string>

namespace fleet {

struct Deposit {
  int cents = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Deposit, cents)

struct Pay {
  std::string to;
  int cents = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Pay, to, cents)

/// Its state is its balance, in cents.
struct Wallet : muster::DurableActor<int, Deposit, Pay> {
  static constexpr std::string_view queue = "wallets";

  void on(const Deposit& deposit) { state() += deposit.cents; }

  /// The money leaves this wallet in the same change that sends it to the other.
  bool on(const Pay& pay) {
    if (pay.cents > state()) return false;
    state() -= pay.cents;
    tell<Wallet>(pay.to, Deposit{pay.cents});
    return true;
  }
};

struct Heartbeat {};
struct Silence {};

struct Ride {
  std::string rider;
  int cents = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ride, rider, cents)

struct Meter {
  bool online = false;
  int rides = 0;
  int declined = 0;
  int takings = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Meter, online, rides, declined, takings)

struct Scooter : muster::DurableActor<Meter, Heartbeat, Silence, Ride> {
  static constexpr std::string_view queue = "scooters";

  /// Each heartbeat replaces the timer, which so fires only after the last.
  void on(const Heartbeat& /*heartbeat*/) {
    state().online = true;
    set_timer("silence", std::chrono::seconds{5}, Silence{});
  }

  void on(const Silence& /*silence*/) { state().online = false; }

  /// If its worker dies while it waits, this runs again elsewhere, and the rider still pays once.
  void on(const Ride& ride) {
    if (ask<Wallet>(ride.rider, Pay{"operator", ride.cents})) {
      ++state().rides;
      state().takings += ride.cents;
    } else {
      ++state().declined;
    }
  }
};

}  // namespace fleet
