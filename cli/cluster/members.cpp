// The commands about a cluster's members: status and remove.

#include "cli/cluster/members.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "cli/connect.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"

namespace muster::cli {
namespace {

using namespace std::chrono_literals;
using protocol::ClusterReport;
using runtime::printable;

constexpr std::size_t shown_digits = 8;
constexpr auto poll_interval = 100ms;

/// The first member whose id starts so, or null.
const ClusterReport::Node* find_member(const ClusterReport& cluster, std::string_view start) {
  const auto member = std::ranges::find_if(cluster.nodes, [&](const ClusterReport::Node& each) {
    return runtime::equal_ignoring_case(each.id.substr(0, start.size()), start);
  });
  return member != cluster.nodes.end() ? &*member : nullptr;
}

std::string short_id(const std::string& id) { return printable(id.substr(0, shown_digits)); }

std::string short_id(const std::vector<std::string>& ids) {
  std::string text;
  for (const std::string& id : ids) text.append(text.empty() ? "" : " ").append(short_id(id));
  return text;
}

/// The numbers of the shards that pass a test: "0, 2".
std::string shards_where(const ClusterReport& cluster, auto test) {
  std::vector<std::size_t> numbers;
  for (const ClusterReport::Shard& shard : cluster.shards) {
    if (test(shard)) numbers.push_back(shard.id);
  }
  return fmt::to_string(fmt::join(numbers, ", "));
}

std::string leaderless(const ClusterReport& cluster) {
  return shards_where(cluster,
                      [](const ClusterReport::Shard& shard) { return shard.leader.empty(); });
}

std::string clock_text(runtime::Millis error) {
  if (error == runtime::Millis{0}) return "";
  return fmt::format(", clock {} {}", runtime::format_roughly(abs(error)),
                     error.count() > 0 ? "ahead" : "behind");
}

std::string member_state(const ClusterReport::Node& member) {
  return fmt::format("{}{}{}{}{}", member.up ? "up" : "down", member.leaving ? ", leaving" : "",
                     member.draining ? ", stopping" : "", clock_text(member.clock_error),
                     member.self ? " (this node)" : "");
}

std::string level_text(const ClusterReport& cluster) {
  std::vector<std::string> behind;
  for (const ClusterReport::Node& member : cluster.nodes) {
    if (member.level <= cluster.level) behind.push_back(member.id);
  }
  if (behind.size() == cluster.nodes.size())
    return fmt::format("Feature level {}.\n", cluster.level);
  return fmt::format("Feature level {}. The next one waits for {}.\n", cluster.level,
                     short_id(behind));
}

std::string status_text(const ClusterReport& cluster) {
  Table shards;
  shards.add({"SHARD", "LEADER", "VOTERS", "STANDBYS"});
  for (const ClusterReport::Shard& shard : cluster.shards) {
    shards.add({std::to_string(shard.id), shard.leader.empty() ? "none" : short_id(shard.leader),
                short_id(shard.voters), short_id(shard.standbys)});
  }
  std::string text = members_table(cluster) + '\n' + shards.render() + '\n' + level_text(cluster);
  if (!leaderless(cluster).empty()) {
    text +=
        "\nThis node cannot serve a shard without a leader, which needs a majority of its "
        "voters.\n";
  }
  return text;
}

/// What a member that has been removed waits for, before it is out of the roster.
std::string awaited_by(const ClusterReport& cluster, const std::string& id) {
  if (const std::string shards = leaderless(cluster); !shards.empty()) {
    return "a leader of shards " + shards;
  }
  for (const ClusterReport::Node& member : cluster.nodes) {
    const auto awaits = [&](const ClusterReport::Shard& shard) {
      return std::ranges::count(shard.standbys, member.id) > 0;
    };
    if (!member.up && member.id != id && std::ranges::any_of(cluster.shards, awaits)) {
      return short_id(member.id) +
             ", which is down, to take over shards: start it, or remove it too";
    }
  }
  const std::string held = shards_where(cluster, [&](const ClusterReport::Shard& shard) {
    return std::ranges::count(shard.voters, id) + std::ranges::count(shard.standbys, id) > 0;
  });
  return held.empty() ? "the roster to drop " + short_id(id)
                      : fmt::format("shards {} to move off {}", held, short_id(id));
}

/// Whom to ask whether it has left: not the leaver itself, which then stops.
ClientOptions without_leaver(ClientOptions options, const ClusterReport& cluster,
                             const ClusterReport::Node& leaver, const Address& dialled) {
  if (!leaver.self) return options;
  std::erase(options.servers, dialled);
  for (const ClusterReport::Node& member : cluster.nodes) {
    if (member.self || member.port == 0) continue;
    options.servers.push_back({read_addresses(member.address).front().host, member.port});
  }
  if (options.servers.empty()) options.servers.push_back(dialled);
  return options;
}

void await_leaving(const ClientOptions& options, const std::string& id, runtime::Millis timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  client::Client client{options.servers};
  for (std::string said;; std::this_thread::sleep_for(poll_interval)) {
    std::string awaited;
    try {
      const ClusterReport cluster = client.call(protocol::get_cluster, {});
      if (find_member(cluster, id) == nullptr) return;
      awaited = awaited_by(cluster, id);
    } catch (const client::Disconnected&) {
      awaited = "a member to answer";
    }
    if (std::chrono::steady_clock::now() >= deadline) {
      throw Failure{fmt::format(
          "after {}, still waiting for {}. The removal goes on; `muster cluster status` shows it",
          runtime::format_duration(timeout), awaited)};
    }
    if (std::exchange(said, awaited) != awaited) complain("waiting for " + awaited);
  }
}

}  // namespace

std::string members_table(const ClusterReport& cluster) {
  Table members;
  members.add({"NODE", "ADDRESS", "PORT", "LEADS", "STATE"});
  for (const ClusterReport::Node& member : cluster.nodes) {
    members.add({short_id(member.id), printable(member.address, 300),
                 member.port != 0 ? std::to_string(member.port) : "-",
                 std::to_string(
                     std::ranges::count(cluster.shards, member.id, &ClusterReport::Shard::leader)),
                 member_state(member)});
  }
  return members.render();
}

int run(const ClusterStatus& status) {
  ClusterReport cluster = connect(status.client).call(protocol::get_cluster, {});
  print(status.client.json ? json_reply(protocol::get_cluster, cluster) + '\n'
                           : status_text(cluster));
  return exit_success;
}

int run(const ClusterRemove& remove) {
  auto client = connect(remove.client);
  const ClusterReport before = client.call(protocol::get_cluster, {});
  const Address dialled = client.connect().address();
  client.call(protocol::remove_node, {remove.node});

  const ClusterReport::Node* leaver = find_member(before, remove.node);
  const std::string id = leaver != nullptr ? leaver->id : remove.node;
  await_leaving(
      leaver != nullptr ? without_leaver(remove.client, before, *leaver, dialled) : remove.client,
      id, remove.timeout);
  print_done(remove.client, "removed", id);
  return exit_success;
}

}  // namespace muster::cli
