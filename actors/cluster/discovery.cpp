#include "actors/cluster/discovery.hpp"

#include <spdlog/spdlog.h>

#include <thread>

#include "actors/clock.hpp"
#include "actors/cluster/blocking_connection.hpp"
#include "runtime/model/text.hpp"

namespace muster::actors {
namespace {

using namespace runtime;

constexpr Millis retry_after{200};

Result<ClusterInfo> ask(const ClusterOptions& options, const Address& name, const Address& address,
                        const Address& own) {
  auto standing = ask_standing(options, name, address);
  if (!standing) return standing.error();
  auto* cluster = std::get_if<ClusterInfo>(&*standing);
  if (cluster == nullptr) return Error{ErrorCode::unavailable, "it is in no cluster yet"};
  if (auto clash = address_clash(*cluster, own)) return *clash;
  return std::move(*cluster);
}

/// A name may stand for several nodes, this one among them, and some may be newcomers too.
Result<ClusterInfo> ask_each(const ClusterOptions& options, const Address& name,
                             const Address& own) {
  auto addresses = other_addresses(name, {options.bind, options.port.value_or(own.port)});
  if (!addresses) return addresses.error();
  if (addresses->size() == 1) return ask(options, name, addresses->front(), own);
  Error faults{ErrorCode::invalid};
  for (const Address& address : *addresses) {
    auto cluster = ask(options, name, address, own);
    if (cluster) return cluster;
    if (cluster.error().code == ErrorCode::unavailable) faults.code = ErrorCode::unavailable;
    faults.message += (faults.message.empty() ? "at " : ", and at ") + address.host + ": " +
                      cluster.error().message;
  }
  return faults;
}

}  // namespace

Result<Standing> ask_standing(const ClusterOptions& options, const Address& name,
                              const Address& address) {
  auto socket = connect_to(address, BlockingConnection::answer_within);
  if (!socket) return socket.error();
  BlockingConnection connection{std::move(*socket)};
  if (options.certificate) {
    if (auto error = connection.secure(options.certificate->context(), name.host)) return *error;
  }
  // The line end makes a RESP port, which is an easy one to give by mistake, answer at once.
  connection.send(preamble() + frame(Hello{}) + "\r\n");

  auto first = connection.receive();
  if (!first) return first.error();
  const auto* member = std::get_if<Hello>(&*first);
  if (member != nullptr && member->level > options.max_level)
    return Error{ErrorCode::invalid, beyond_support(member->level, options.max_level)};
  auto second = connection.receive();
  if (const auto* refusal = std::get_if<Refusal>(&*first)) {
    if (const auto* candidate = second ? std::get_if<Candidate>(&*second) : nullptr)
      return Standing{*candidate};
    return Error{ErrorCode::unavailable, refusal->reason};
  }
  if (!second) return second.error();
  const auto* roster = std::get_if<Roster>(&*second);
  if (member == nullptr || roster == nullptr) return Error{ErrorCode::invalid, "it sent no roster"};
  return Standing{ClusterInfo{*member, *roster}};
}

std::optional<Error> address_clash(const ClusterInfo& cluster, const Address& own) {
  for (const Member& other : cluster.roster.members) {
    if (other.contact.address != own || !cluster.is_up(other.id)) continue;
    return Error{ErrorCode::unavailable, "member " + short_node_name(other.id) + " is running at " +
                                             to_string(own) + ", which this node advertises too"};
  }
  return std::nullopt;
}

ClusterInfo discover_cluster(const ClusterOptions& options, const Address& own) {
  const Instant deadline = Clock{}.now() + options.join_within;
  for (std::string logged;; std::this_thread::sleep_for(retry_after)) {
    std::string faults;
    bool may_pass = false;
    for (const Address& address : options.join) {
      auto cluster = ask_each(options, address, own);
      if (cluster) return std::move(*cluster);
      may_pass |= cluster.error().code == ErrorCode::unavailable;
      faults += (faults.empty() ? "" : "; ") + to_string(address) + ": " +
                printable(cluster.error().message);
    }
    if (!may_pass || Clock{}.now() >= deadline) {
      throw std::runtime_error{"cannot join a cluster: " +
                               (faults.empty() ? "no address was given" : faults)};
    }
    if (std::exchange(logged, faults) != faults) spdlog::warn("waiting to join: {}", faults);
  }
}

}  // namespace muster::actors
