#include "actors/cluster/dialler.hpp"

#include <algorithm>
#include <random>
#include <thread>

#include "actors/entropy.hpp"

namespace muster::actors {
namespace {

using namespace runtime;

constexpr Millis connect_within{1500};
constexpr Millis redial_after{250};
constexpr Millis young{50};
constexpr Millis look_up_again_after{1000};

/// Unlike that of `std::async`, this future does not wait for its thread when it is dropped.
template <class Work>
auto on_own_thread(Work work) {
  std::packaged_task<decltype(work())()> task{std::move(work)};
  auto result = task.get_future();
  std::thread{std::move(task)}.detach();
  return result;
}

template <class T>
bool is_ready(const std::future<T>& future) {
  return future.valid() && future.wait_for(Millis{0}) == std::future_status::ready;
}

/// One that connects may yet be a stranger's, or frozen, so it must not always come first.
Result<Descriptor> connect_to_some(std::vector<Address> addresses) {
  std::ranges::shuffle(addresses, std::mt19937_64{draw_entropy()});
  for (;; addresses.pop_back()) {
    auto socket = connect_to(addresses.back(), connect_within);
    if (socket || addresses.size() == 1) return socket;
  }
}

}  // namespace

void Dialler::dial(const Address& address, Instant now) {
  if (attempts_.contains(address)) return;
  attempts_[address] = {now, on_own_thread([address, bound = bound_]() -> Result<Descriptor> {
                          auto addresses = other_addresses(address, bound);
                          if (!addresses) return addresses.error();
                          return connect_to_some(std::move(*addresses));
                        })};
}

std::vector<Address> Dialler::addresses_of(const Address& name, Instant now) {
  const auto [slot, first] = look_ups_.try_emplace(name);
  LookUp& look_up = slot->second;
  if (is_ready(look_up.answer)) {
    if (auto addresses = look_up.answer.get()) look_up.known = std::move(*addresses);
  }
  if (first || (!look_up.answer.valid() && now >= look_up.started + look_up_again_after)) {
    look_up.started = now;
    look_up.answer = on_own_thread([name, bound = bound_] { return other_addresses(name, bound); });
  }
  return look_up.known;
}

std::vector<std::pair<Address, Descriptor>> Dialler::take_connected(Instant now) {
  std::vector<std::pair<Address, Descriptor>> connected;
  for (auto& [address, attempt] : attempts_) {
    if (!is_ready(attempt.socket)) continue;
    if (auto socket = attempt.socket.get()) connected.emplace_back(address, std::move(*socket));
  }
  std::erase_if(attempts_, [&](const auto& slot) {
    return !slot.second.socket.valid() && now >= slot.second.started + redial_after;
  });
  return connected;
}

bool Dialler::expects_news(Instant now) const {
  return std::ranges::any_of(attempts_, [&](const auto& slot) {
    return slot.second.socket.valid() && now < slot.second.started + young;
  });
}

}  // namespace muster::actors
