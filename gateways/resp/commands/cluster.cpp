#include "gateways/resp/commands/cluster.hpp"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "runtime/model/text.hpp"

namespace muster::resp {
namespace {

using namespace runtime;
using Json = nlohmann::ordered_json;
using Member = actors::ClusterStatus::Member;

bool is_self(const Member& member, const Host& host) {
  return node_name(member.id) == host.node_id;
}

/// This node's own is known even before the roster has heard of a change.
std::uint16_t client_port(const Member& member, const Host& host) {
  return is_self(member, host) ? host.port : member.contact.client_port;
}

/// Disque's clients prefer the lowest.
std::string_view priority(const Member& member) {
  if (member.leaving || member.draining) return "100";
  return member.up ? "1" : "10";
}

std::string flags(const Member& member, const Host& host) {
  std::string text;
  if (is_self(member, host)) text += ",myself";
  if (!member.up) text += ",fail";
  if (member.leaving || member.draining) text += ",leaving";
  return text.empty() ? "noflags" : text.substr(1);
}

void write_nodes(Response& response) {
  const Host& host = response.host;
  std::string lines;
  for (const Member& member : host.cluster().members) {
    const Address address{member.contact.address.host, member.contact.client_port};
    lines += node_name(member.id) + ' ' +
             (is_self(member, host) ? response.client.dialled : to_string(address)) + ' ' +
             flags(member, host) + " 0 0 " + (member.up ? "connected\n" : "disconnected\n");
  }
  response.out.bulk(lines);
}

Json names(const std::vector<NodeId>& nodes) {
  Json list = Json::array();
  for (const NodeId node : nodes) list.push_back(node_name(node));
  return list;
}

void write_status(Response& response) {
  const Host& host = response.host;
  Json status{{"nodes", Json::array()}, {"shards", Json::array()}, {"level", host.cluster().level}};
  for (const Member& member : host.cluster().members) {
    const Address& address = member.contact.address;
    status["nodes"].push_back({{"id", node_name(member.id)},
                               {"address", address.host.empty() ? "" : to_string(address)},
                               {"port", client_port(member, host)},
                               {"up", member.up},
                               {"leaving", member.leaving},
                               {"draining", member.draining},
                               {"self", is_self(member, host)},
                               {"level", member.supports},
                               {"clock_error_ms", member.clock_error.count()}});
  }
  for (const auto& shard : host.cluster().shards) {
    Json& shards = status["shards"];
    shards.push_back({{"id", shards.size()},
                      {"leader", shard.leader ? Json(node_name(*shard.leader)) : Json(nullptr)},
                      {"voters", names(shard.voters)},
                      {"standbys", names(shard.standbys)}});
  }
  response.out.bulk(status.dump(-1, ' ', false, Json::error_handler_t::replace));
}

/// A full id is left for the roster to judge, so that removing a member twice is harmless.
Result<NodeId> find_member(std::string_view start, const Host& host) {
  NodeId named = 0;
  std::from_chars(start.data(), start.data() + std::min(start.size(), 2 * sizeof named), named, 16);
  if (equal_ignoring_case(node_name(named), start)) return named;

  std::vector<NodeId> matches;
  for (const Member& member : host.cluster().members) {
    const std::string name = node_name(member.id).substr(0, start.size());
    if (!start.empty() && equal_ignoring_case(name, start)) matches.push_back(member.id);
  }
  if (matches.size() == 1) return matches.front();
  return Error{ErrorCode::invalid, (matches.empty() ? "no member's id starts with '"
                                                    : "several members' ids start with '") +
                                       printable(start, 80) + "'"};
}

Plan remove_member(Arguments& arguments, const Host& host) {
  auto member = find_member(arguments.text("REMOVE"), host);
  if (!member) return refuse(member.error());
  return ask(Command{Dismiss{.node = *member}}, as_ok);
}

}  // namespace

Plan cluster(Arguments& arguments, const Host& host) {
  if (arguments.accept("NODES")) return answer(write_nodes);
  if (arguments.accept("STATUS")) return answer(write_status);
  if (arguments.accept("REMOVE")) return remove_member(arguments, host);
  arguments.refuse_unknown("subcommand");
  return {};
}

void write_disque_hello(Response& response) {
  const Host& host = response.host;
  const auto& members = host.cluster().members;
  Writer& out = response.out;
  out.array(2 + members.size());
  out.integer(1);
  out.bulk(host.node_id);
  for (const Member& member : members) {
    const std::uint16_t port = client_port(member, host);
    out.array(4);
    out.bulk(node_name(member.id));
    // A lone node has no address, and its clients keep to the one that they dialled.
    out.bulk(members.size() > 1 ? member.contact.address.host : "");
    out.bulk(std::to_string(port));
    out.bulk(port != 0 ? priority(member) : "100");  // An embedded node takes no clients.
  }
}

}  // namespace muster::resp
