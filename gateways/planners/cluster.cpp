// Planners for the node, its cluster, their trees and their backups.

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>

#include "actors/entropy.hpp"
#include "gateways/auth/concealment.hpp"
#include "gateways/auth/guard.hpp"
#include "gateways/auth/rights.hpp"
#include "gateways/planners/planners.hpp"
#include "gateways/planners/reports.hpp"
#include "gateways/server/test_broker.hpp"
#include "protocol/operations/connection.hpp"
#include "runtime/storage/format.hpp"

namespace muster::gateway {
namespace {

using protocol::Empty;
using runtime::node_name;
using runtime::NodeId;
using Member = actors::ClusterStatus::Member;

Plan plan_info(protocol::AskInfo& request, const Host& /*host*/) {
  const auto respond = [](Responder& response) {
    protocol::NodeInfo info = report_node(response.host);
    if (!response.replies.empty()) {
      const auto* totals = response.expect<runtime::Totals>();
      if (totals == nullptr) return;
      info.totals = *totals;
    }
    response.reply(protocol::get_info, std::move(info));
  };
  // The other sections need no majority.
  const bool needs_totals =
      request.wants("Clients") || request.wants("Jobs") || request.wants("Queues");
  return needs_totals ? ask(protocol::to_operation(runtime::CountAll{}), respond) : answer(respond);
}

Plan plan_identity(Empty& /*request*/, const Host& /*host*/) {
  return answer([](Responder& response) {
    const auto permit = response.host.keyring
                            ? response.host.permit_of(response.client.credential)
                            : std::make_shared<const Permit>(Permit{.roles = {Role::admin}});
    if (!permit) return response.out.refuse(no_token_error());
    protocol::Identity identity{.globs = permit->globs, .operations = usable_routes(*permit)};
    for (const Role role : permit->roles) identity.roles.emplace_back(name_of(role));
    identity.allowed.assign(permit->allowed.begin(), permit->allowed.end());
    response.reply(protocol::who_am_i, std::move(identity));
  });
}

std::string disque_flags(const Member& member, bool is_self) {
  std::string text;
  if (is_self) text += ",myself";
  if (!member.up) text += ",fail";
  if (member.leaving || member.draining) text += ",leaving";
  return text.empty() ? "noflags" : text.substr(1);
}

Plan plan_node_lines(Empty& /*request*/, const Host& /*host*/) {
  return answer([](Responder& response) {
    std::string lines;
    for (const Member& member : response.host.cluster().members) {
      const bool is_self = node_name(member.id) == response.host.node_id;
      const runtime::Address address{member.contact.address.host, member.contact.client_port};
      lines += node_name(member.id) + ' ' +
               (is_self ? response.client.dialled : to_string(address)) + ' ' +
               disque_flags(member, is_self) + " 0 0 " +
               (member.up ? "connected\n" : "disconnected\n");
    }
    response.reply(protocol::list_nodes, std::move(lines));
  });
}

Plan plan_cluster(Empty& /*request*/, const Host& host) {
  // A node that is in no cluster yet refuses any query, and says what it waits for.
  if (host.cluster().shards.empty()) {
    return ask(protocol::to_operation(runtime::CountAll{}), [](Responder& response) {
      response.out.refuse(std::get<runtime::Error>(response.replies.front()));
    });
  }
  return answer([](Responder& response) {
    response.reply(protocol::get_cluster, report_cluster(response.host));
  });
}

/// A full id is left for the roster to judge, so that removing a member twice is harmless.
runtime::Result<NodeId> find_member(std::string_view start, const Host& host) {
  NodeId named = 0;
  std::from_chars(start.data(), start.data() + std::min(start.size(), 2 * sizeof named), named, 16);
  if (runtime::equal_ignoring_case(node_name(named), start)) return named;

  std::vector<NodeId> matches;
  for (const Member& member : host.cluster().members) {
    const std::string name = node_name(member.id).substr(0, start.size());
    if (!start.empty() && runtime::equal_ignoring_case(name, start)) matches.push_back(member.id);
  }
  if (matches.size() == 1) return matches.front();
  return runtime::Error{
      runtime::ErrorCode::invalid,
      (matches.empty() ? "no member's id starts with '" : "several members' ids start with '") +
          runtime::printable(start, 80) + "'"};
}

Plan plan_removal(protocol::RemoveNode& request, const Host& host) {
  auto member = find_member(request.id, host);
  return member ? ask(protocol::to_operation(runtime::Dismiss{.node = *member}))
                : refuse(member.error());
}

protocol::Branch branch_of(const supervisors::TreeEntry& entry) {
  protocol::Branch branch{entry.path, std::string{to_string(entry.kind)},
                          std::string{to_string(entry.state)}, entry.restarts, entry.last_exit};
  for (const auto& child : entry.children) branch.children.push_back(branch_of(child));
  return branch;
}

Plan plan_tree(Empty& /*request*/, const Host& /*host*/) {
  return answer([](Responder& first) {
    await_trees(first, [](Responder& response, std::vector<protocol::TreeOfNode> trees) {
      response.reply(protocol::get_tree, std::move(trees));
    });
  });
}

/// If this kills the gateway itself, the reply is still sent: the local call then ends at once, and
/// the loop ends only between turns.
Plan plan_restart(protocol::RestartActor& request, const Host& /*host*/) {
  return answer([path = request.path](Responder& first) {
    first.await<bool>(
        std::bind_front(first.host.restart, path), [path](Responder& response, bool killed) {
          if (killed) return response.reply(protocol::restart_actor, {});
          response.out.refuse("ERR", "nothing runs at '" + path + "', or its node did not answer");
        });
  });
}

Plan plan_advance(protocol::AdvanceClock& request, const Host& host) {
  if (!host.test_broker)
    return refuse({{}, "only a node that was started with `muster serve --test` moves its clock"});
  return answer([by = request.by](Responder& first) {
    first.await<std::optional<runtime::Error>>(
        std::bind_front(&TestBroker::advance, first.host.test_broker, by),
        [](Responder& response, const std::optional<runtime::Error>& error) {
          error ? response.out.refuse(*error) : response.reply(protocol::advance_clock, {});
        });
  });
}

Plan plan_backup(Empty& /*request*/, const Host& /*host*/) {
  const std::uint64_t id = actors::draw_entropy() >> 1;  // RESP's integers are signed.
  return ask(protocol::to_operation(runtime::BeginBackup{runtime::BackupId{id}}),
             [id](Responder& response) {
               if (const auto* begun = response.expect<runtime::BackupBegun>())
                 response.reply(protocol::begin_backup, {id, runtime::format_version, *begun});
             });
}

constexpr std::array for_cluster{planned_by<protocol::get_info, plan_info>(),
                                 planned_by<protocol::who_am_i, plan_identity>(),
                                 planned_by<protocol::list_nodes, plan_node_lines>(),
                                 planned_by<protocol::get_cluster, plan_cluster>(),
                                 planned_by<protocol::remove_node, plan_removal>(),
                                 planned_by<protocol::get_tree, plan_tree>(),
                                 planned_by<protocol::restart_actor, plan_restart>(),
                                 planned_by<protocol::advance_clock, plan_advance>(),
                                 planned_by<protocol::begin_backup, plan_backup>()};

}  // namespace

constexpr std::span<const PlannerEntry> cluster_planners = for_cluster;

protocol::NodeInfo report_node(const Host& host) {
  const auto micros = [](timeval time) {
    return std::chrono::seconds{time.tv_sec} + runtime::Micros{time.tv_usec};
  };
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::size_t mapped_pages = 0;
  std::size_t resident_pages = 0;
  std::ifstream{"/proc/self/statm"} >> mapped_pages >> resident_pages;
  const Traffic& traffic = *host.traffic;
  return {
      .version = MUSTER_VERSION,
      .node_id = host.node_id,
      .process_id = getpid(),
      .port = host.port,
      .uptime =
          std::chrono::floor<std::chrono::seconds>(std::chrono::steady_clock::now() - host.started),
      .max_connections = host.max_connections,
      .buffered_bytes = host.buffers->bytes,
      .resident_bytes = resident_pages * sysconf(_SC_PAGESIZE),
      .system_time = micros(usage.ru_stime),
      .user_time = micros(usage.ru_utime),
      .traffic = {host.buffers->connections, traffic.accepted, traffic.rejected, traffic.commands,
                  traffic.refused, traffic.shed, traffic.bytes_in, traffic.bytes_out}};
}

protocol::ClusterReport report_cluster(const Host& host) {
  const auto names = [](const std::vector<NodeId>& nodes) {
    std::vector<std::string> all;
    std::ranges::transform(nodes, std::back_inserter(all), node_name);
    return all;
  };
  protocol::ClusterReport report{.level = host.cluster().level};
  for (const Member& member : host.cluster().members) {
    const runtime::Address& address = member.contact.address;
    const bool is_self = node_name(member.id) == host.node_id;
    report.nodes.push_back(
        {.id = node_name(member.id),
         .address = address.host.empty() ? "" : to_string(address),
         // This node's own is known even before the roster has heard of a change.
         .port = is_self ? host.port : member.contact.client_port,
         .up = member.up,
         .leaving = member.leaving,
         .draining = member.draining,
         .self = is_self,
         .level = member.supports,
         .clock_error = member.clock_error});
  }
  for (const auto& shard : host.cluster().shards) {
    report.shards.push_back({report.shards.size(), shard.leader ? node_name(*shard.leader) : "",
                             names(shard.voters), names(shard.standbys)});
  }
  return report;
}

void await_trees(Responder& response,
                 std::function<void(Responder&, std::vector<protocol::TreeOfNode>)> next) {
  using Trees = std::vector<actors::NodeTree>;
  response.await<Trees>(
      response.host.all_trees, [next = std::move(next)](Responder& later, Trees& trees) {
        const auto permit = later.confinement();
        std::vector<protocol::TreeOfNode> all;
        for (actors::NodeTree& node : trees) {
          if (permit && node.tree) conceal(*permit, *node.tree);
          all.push_back({node_name(node.node), node.worker,
                         node.tree ? branch_of(*node.tree)
                                   : protocol::Branch{runtime::short_node_name(node.node),
                                                      "supervisor", "unreachable"}});
        }
        next(later, std::move(all));
      });
}

}  // namespace muster::gateway
