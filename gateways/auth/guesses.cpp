#include "gateways/auth/guesses.hpp"

#include <arpa/inet.h>
#include <spdlog/spdlog.h>

#include <algorithm>

namespace muster::gateway {
namespace {

constexpr std::size_t remembered_guesses = 8;

std::string source_of(std::string_view peer) {
  if (!peer.starts_with('[')) return std::string{peer.substr(0, peer.rfind(':'))};
  std::string host{peer.substr(1, peer.find_first_of("%]") - 1)};
  in6_addr address{};
  if (inet_pton(AF_INET6, host.c_str(), &address) != 1 || IN6_IS_ADDR_V4MAPPED(&address))
    return host;
  return {address.s6_addr, address.s6_addr + 8};
}

}  // namespace

bool Guesses::allows(std::string_view peer, Time now) const {
  const std::lock_guard lock{mutex_};
  if (sources_.empty()) return true;
  const auto source = sources_.find(source_of(peer));
  return source == sources_.end() || !source->second.is_spent(now);
}

void Guesses::note_wrong(std::string_view peer, std::string_view guess, Time now) {
  const std::string name = source_of(peer);
  const std::lock_guard lock{mutex_};
  if (sources_.size() >= max_sources && !sources_.contains(name)) {
    sources_.erase(std::ranges::min_element(
        sources_, {}, [](const auto& slot) { return slot.second.forgiven_at; }));
  }
  Source& source = sources_[name];
  if (std::ranges::find(source.latest, guess) != source.latest.end()) return;
  if (source.latest.size() == remembered_guesses) source.latest.pop_front();
  source.latest.emplace_back(guess);
  if (source.forgiven_at <= now) {
    spdlog::info("a wrong token has come from {}", peer);
    source.forgiven_at = now;
    source.reported = false;
  }
  source.forgiven_at += interval;
  if (source.is_spent(now) && !std::exchange(source.reported, true))
    spdlog::warn("slowing down the address of {}, from which many wrong tokens have come", peer);
}

}  // namespace muster::gateway
