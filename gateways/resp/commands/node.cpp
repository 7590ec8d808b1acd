// Commands about the nodes and their supervision trees.

#include <array>
#include <memory>
#include <muster/supervisors/tree.hpp>
#include <nlohmann/json.hpp>

#include "gateways/auth/concealment.hpp"
#include "gateways/resp/commands/backup.hpp"
#include "gateways/resp/commands/cluster.hpp"
#include "gateways/resp/commands/info.hpp"
#include "gateways/resp/table.hpp"

namespace muster::resp {
namespace {

using Json = nlohmann::ordered_json;

void describe(const supervisors::TreeEntry& entry, Json& object) {
  object["path"] = entry.path;
  object["kind"] = to_string(entry.kind);
  object["state"] = to_string(entry.state);
  object["restarts"] = entry.restarts;
  object["last_exit"] = entry.last_exit;
  Json& children = object["children"] = Json::array();
  for (const auto& child : entry.children) describe(child, children.emplace_back());
}

Json describe(const actors::NodeTree& node) {
  const supervisors::TreeEntry silent{.path = runtime::short_node_name(node.node),
                                      .kind = supervisors::Kind::supervisor};
  Json object{{"node", runtime::node_name(node.node)}, {"worker", node.worker}};
  describe(node.tree ? *node.tree : silent, object);
  if (!node.tree) object["state"] = "unreachable";
  return object;
}

Plan tree(Arguments& /*arguments*/, const Host& /*host*/) {
  Plan plan =
      answer([trees = std::make_shared<std::vector<actors::NodeTree>>()](Response& response) {
        if (response.replies.empty()) return await(response, trees, response.host.all_trees);
        Json nodes = Json::array();
        const auto permit = response.confinement();
        for (actors::NodeTree& node : *trees) {
          if (permit && node.tree) conceal(*permit, *node.tree);
          nodes.push_back(describe(node));
        }
        // An exit reason may hold any bytes.
        response.out.bulk(nodes.dump(-1, ' ', false, Json::error_handler_t::replace));
      });
  plan.later = Plan::Later::wait;
  return plan;
}

Plan restart(Arguments& arguments, const Host& /*host*/) {
  // If this kills the gateway itself, the reply is still sent: the errand then ends at once, and
  // the loop ends only between turns.
  Plan plan = answer([path = std::string{arguments.text("the path")},
                      killed = std::make_shared<bool>()](Response& response) {
    if (response.replies.empty()) {
      return await(response, killed, std::bind_front(response.host.restart, path));
    }
    if (*killed) return response.out.ok();
    response.out.error("ERR", "nothing runs at '" + path + "', or its node did not answer");
  });
  plan.later = Plan::Later::wait;
  return plan;
}

constexpr auto node_rows = std::to_array<CommandSpec>({
    {"INFO", 0, any, info, "[section...]", "Report the node's figures"},
    {"CLUSTER", 1, any, cluster, "NODES | STATUS | REMOVE node", "List the members, or remove one"},
    {"TREE", 0, 0, tree, "", "Show every node's supervision tree, as JSON"},
    {"RESTART", 1, 1, restart, "path", "Kill an actor of the tree, as a crash would"},
    {"BACKUP", 1, 4, backup, "BEGIN | READ id shard piece | END id", "Copy the whole cluster"},
});

}  // namespace

constexpr CommandGroup node_commands{"node", node_rows};

}  // namespace muster::resp
