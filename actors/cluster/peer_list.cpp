#include "actors/cluster/peer_list.hpp"

#include "actors/cluster/sockets.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"

namespace muster::actors {
namespace {

using namespace runtime;

std::string_view first_label(std::string_view name) { return name.substr(0, name.find('.')); }

template <class Test>
std::optional<Address> only_entry(const std::vector<Address>& peers, const Test& passes) {
  std::vector<Address> found;
  std::ranges::copy_if(peers, std::back_inserter(found), passes);
  return found.size() == 1 ? std::optional{found.front()} : std::nullopt;
}

}  // namespace

Result<std::vector<Address>> make_peer_list(std::vector<Address> peers) {
  if (peers.size() > limits::members) {
    return Error{ErrorCode::invalid,
                 "a cluster has at most " + std::to_string(limits::members) + " members"};
  }
  std::ranges::sort(peers);
  if (const auto repeat = std::ranges::adjacent_find(peers); repeat != peers.end())
    return Error{ErrorCode::invalid, to_string(*repeat) + " is listed twice"};
  for (const Address& peer : peers) {
    if (auto dialled = parse_advertised(to_string(peer)); !dialled) return dialled.error();
  }
  return peers;
}

/// A look-up comes last, since a name may still have the address that is now this node's.
std::optional<Address> find_own_entry(const std::vector<Address>& peers, const Address& bound,
                                      const Roster& roster, NodeId self) {
  const Member* own = roster.find(self);
  const auto by_number = [&](const Address& peer) {
    return (is_numeric(peer.host) || is_loopback(peer.host)) && leads_here(peer, bound);
  };
  const auto by_machine = [&, machine = machine_name()](const Address& peer) {
    return peer.port == bound.port && !is_numeric(peer.host) &&
           equal_ignoring_case(first_label(peer.host), first_label(machine));
  };
  const auto by_roster = [&](const Address& peer) {
    return own != nullptr && own->contact.address == peer;
  };
  const auto by_look_up = [&](const Address& peer) {
    const auto is_there = [&](const Member& member) { return member.contact.address == peer; };
    return (own == nullptr || std::ranges::none_of(roster.members, is_there)) &&
           leads_here(peer, bound);
  };
  if (auto entry = only_entry(peers, by_number)) return entry;
  if (auto entry = only_entry(peers, by_machine)) return entry;
  if (auto entry = only_entry(peers, by_roster)) return entry;
  // A lone name may be that of a service, which each of several nodes would take for its own.
  return peers.size() > 1 ? only_entry(peers, by_look_up) : std::nullopt;
}

}  // namespace muster::actors
