// The commands about a cluster's members: status and remove.

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "cli/commands.hpp"
#include "cli/output/report.hpp"
#include "cli/output/terminal.hpp"
#include "client/client.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

using namespace std::chrono_literals;
using Json = nlohmann::ordered_json;
using runtime::printable;

constexpr std::size_t shown_digits = 8;
constexpr auto poll_interval = 100ms;

/// The reply to CLUSTER STATUS.
struct View {
  struct Member {
    std::string id;
    std::string address;
    std::uint16_t port = 0;
    bool up = false;
    bool leaving = false;
    bool draining = false;
    bool self = false;
    runtime::FeatureLevel supports = 0;
    runtime::Millis clock_error{0};
  };

  struct Shard {
    std::string leader;  ///< Empty if none is known.
    std::vector<std::string> voters;
    std::vector<std::string> standbys;
  };

  std::vector<Member> members;
  std::vector<Shard> shards;
  runtime::FeatureLevel level = 0;

  /// The first member whose id starts so, or null.
  [[nodiscard]] const Member* find(std::string_view start) const {
    const auto member = std::ranges::find_if(members, [&](const Member& each) {
      return runtime::equal_ignoring_case(each.id.substr(0, start.size()), start);
    });
    return member != members.end() ? &*member : nullptr;
  }
};

View parse_view(const Answer& status) try {
  const Json json = Json::parse(status.text());
  View view{.level = json.value("level", runtime::first_level)};
  for (const Json& node : json.at("nodes")) {
    view.members.push_back({node.at("id"), node.at("address"), node.at("port"), node.at("up"),
                            node.at("leaving"), node.at("draining"), node.at("self"),
                            node.value("level", runtime::first_level),
                            runtime::Millis{node.value("clock_error_ms", std::int64_t{0})}});
  }
  for (const Json& shard : json.at("shards")) {
    const Json& leader = shard.at("leader");
    view.shards.push_back({leader.is_null() ? "" : leader.get<std::string>(), shard.at("voters"),
                           shard.at("standbys")});
  }
  return view;
} catch (const Json::exception&) {
  throw Failure{"the server's reply is not a cluster's status; is it a Muster node?"};
}

std::string brief(const std::string& id) { return printable(id.substr(0, shown_digits)); }

std::string brief(const std::vector<std::string>& ids) {
  std::string text;
  for (const std::string& id : ids) text.append(text.empty() ? "" : " ").append(brief(id));
  return text;
}

/// The numbers of the shards that pass a test: "0, 2".
template <class Test>
std::string shards_where(const View& view, Test test) {
  std::vector<std::size_t> numbers;
  for (std::size_t i = 0; i < view.shards.size(); ++i) {
    if (test(view.shards[i])) numbers.push_back(i);
  }
  return fmt::to_string(fmt::join(numbers, ", "));
}

std::string leaderless(const View& view) {
  return shards_where(view, [](const View::Shard& shard) { return shard.leader.empty(); });
}

std::string clock_text(runtime::Millis error) {
  if (error == runtime::Millis{0}) return "";
  return fmt::format(", clock {} {}", runtime::format_roughly(abs(error)),
                     error.count() > 0 ? "ahead" : "behind");
}

std::string state(const View::Member& member) {
  return fmt::format("{}{}{}{}{}", member.up ? "up" : "down", member.leaving ? ", leaving" : "",
                     member.draining ? ", stopping" : "", clock_text(member.clock_error),
                     member.self ? " (this node)" : "");
}

std::string level_text(const View& view) {
  std::vector<std::string> behind;
  for (const View::Member& member : view.members) {
    if (member.supports <= view.level) behind.push_back(member.id);
  }
  if (behind.size() == view.members.size()) return fmt::format("Feature level {}.\n", view.level);
  return fmt::format("Feature level {}. The next one waits for {}.\n", view.level, brief(behind));
}

std::string members_table(const View& view) {
  Table members;
  members.add({"NODE", "ADDRESS", "PORT", "LEADS", "STATE"});
  for (const View::Member& member : view.members) {
    members.add({brief(member.id), printable(member.address, 300),
                 member.port != 0 ? std::to_string(member.port) : "-",
                 std::to_string(std::ranges::count(view.shards, member.id, &View::Shard::leader)),
                 state(member)});
  }
  return members.render();
}

std::string status_text(const View& view) {
  Table shards;
  shards.add({"SHARD", "LEADER", "VOTERS", "STANDBYS"});
  for (std::size_t i = 0; i < view.shards.size(); ++i) {
    const View::Shard& shard = view.shards[i];
    shards.add({std::to_string(i), shard.leader.empty() ? "none" : brief(shard.leader),
                brief(shard.voters), brief(shard.standbys)});
  }
  std::string text = members_table(view) + '\n' + shards.render() + '\n' + level_text(view);
  if (!leaderless(view).empty()) {
    text +=
        "\nThis node cannot serve a shard without a leader, which needs a majority of its "
        "voters.\n";
  }
  return text;
}

/// What keeps a member that has been removed in the roster.
std::string obstacle(const View& view, const std::string& id) {
  if (const std::string shards = leaderless(view); !shards.empty()) {
    return "a leader of shards " + shards;
  }
  for (const View::Member& member : view.members) {
    const auto awaits = [&](const View::Shard& shard) {
      return std::ranges::count(shard.standbys, member.id) > 0;
    };
    if (!member.up && member.id != id && std::ranges::any_of(view.shards, awaits)) {
      return brief(member.id) + ", which is down, to take over shards: start it, or remove it too";
    }
  }
  const std::string held = shards_where(view, [&](const View::Shard& shard) {
    return std::ranges::count(shard.voters, id) + std::ranges::count(shard.standbys, id) > 0;
  });
  return held.empty() ? "the roster to drop " + brief(id)
                      : fmt::format("shards {} to move off {}", held, brief(id));
}

/// A member stops once it has left, so only the others can say that it has.
ClientOptions witnesses(ClientOptions options, const View& view, const View::Member& leaver,
                        const Address& dialled) {
  if (!leaver.self) return options;
  std::erase(options.servers, dialled);
  for (const View::Member& member : view.members) {
    if (member.self || member.port == 0) continue;
    options.servers.push_back({parse_addresses(member.address).front().host, member.port});
  }
  if (options.servers.empty()) options.servers.push_back(dialled);
  return options;
}

void await_leaving(const ClientOptions& options, const std::string& id, runtime::Millis timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  std::optional<Client> client;
  for (std::string said;; std::this_thread::sleep_for(poll_interval)) {
    std::string awaited = "a member to answer";
    try {
      if (!client) client.emplace(options);
      const View view = parse_view(client->read({"CLUSTER", "STATUS"}));
      if (view.find(id) == nullptr) return;
      awaited = obstacle(view, id);
    } catch (const Disconnected&) {
      client.reset();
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

std::string members_text(const Answer& status) { return members_table(parse_view(status)); }

int run(const ClusterStatus& status) {
  const Answer answer = Client{status.client}.read({"CLUSTER", "STATUS"});
  print(status.client.json ? json_ascii(answer.text()) + '\n' : status_text(parse_view(answer)));
  return exit_success;
}

int run(const ClusterRemove& remove) {
  Client client{remove.client};
  const View before = parse_view(client.read({"CLUSTER", "STATUS"}));
  const Address dialled = client.connection().address();
  client.call({"CLUSTER", "REMOVE", remove.node});

  const View::Member* leaver = before.find(remove.node);
  const std::string id = leaver != nullptr ? leaver->id : remove.node;
  await_leaving(
      leaver != nullptr ? witnesses(remove.client, before, *leaver, dialled) : remove.client, id,
      remove.timeout);
  print(remove.client.json ? fmt::format("{{\"removed\":{}}}\n", json_string(id))
                           : fmt::format("removed {}\n", printable(id)));
  return exit_success;
}

}  // namespace muster::cli
