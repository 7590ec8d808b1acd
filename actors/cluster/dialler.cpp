#include "actors/cluster/dialler.hpp"

#include <algorithm>
#include <thread>

namespace muster::actors {
namespace {

using namespace runtime;

constexpr Millis connect_within{1500};
constexpr Millis redial_after{250};
constexpr Millis young{50};

}  // namespace

void Dialler::dial(const Address& address, Instant now) {
  if (attempts_.contains(address)) return;
  std::packaged_task<Result<Descriptor>()> task{
      [address] { return connect_to(address, connect_within); }};
  attempts_[address] = {now, task.get_future()};
  std::thread{std::move(task)}.detach();
}

std::vector<std::pair<Address, Descriptor>> Dialler::take_connected(Instant now) {
  std::vector<std::pair<Address, Descriptor>> connected;
  for (auto& [address, attempt] : attempts_) {
    if (!attempt.socket.valid() || attempt.socket.wait_for(Millis{0}) != std::future_status::ready)
      continue;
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
