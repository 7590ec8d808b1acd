#include "protocol/operations/node.hpp"

#include <array>

#include "protocol/table.hpp"
#include "runtime/model/limits.hpp"

namespace muster::protocol {
namespace {

void reply_cpu_time(ReplyVisitor& out, std::string_view name, runtime::Micros time) {
  out.field(name,
            std::to_string(time.count() / 1'000'000) + '.' +
                std::to_string(1'000'000 + time.count() % 1'000'000).substr(1),
            {.type = Leaf::Type::decimal});
}

void reply_info(ReplyVisitor& out, NodeInfo& info, const AskInfo& ask) {
  const auto section = [&](std::string_view title) {
    if (ask.wants(title)) out.heading(title);
    return ask.wants(title);
  };
  if (section("Server")) {
    out.field("disque_version", "1.0-rc1");
    out.field("muster_version", info.version);
    out.field("node_id", info.node_id);
    out.field("process_id", info.process_id);
    out.field("tcp_port", info.port);
    out.field("uptime_in_seconds", info.uptime);
  }
  if (section("Clients")) {
    out.field("connected_clients", info.traffic.connected);
    out.field("blocked_clients", info.totals.blocked);
    out.field("maxclients", info.max_connections);
  }
  if (section("Memory")) {
    out.field("mem_clients_normal", info.buffered_bytes);
    out.field("used_memory_rss", info.resident_bytes);
  }
  if (section("Jobs")) {
    out.field("registered_jobs", info.totals.counts.unfinished());
    for (const runtime::Status status : all_statuses)
      out.field(std::string{name(status)} + "_jobs", info.totals.counts[status]);
  }
  if (section("Queues")) out.field("registered_queues", info.totals.queues);
  if (section("Persistence")) out.field("loading", 0);  // The port opens once the node has loaded.
  if (section("Stats")) {
    out.field("total_connections_received", info.traffic.accepted);
    out.field("total_commands_processed", info.traffic.commands);
    out.field("total_net_input_bytes", info.traffic.bytes_in);
    out.field("total_net_output_bytes", info.traffic.bytes_out);
    out.field("rejected_connections", info.traffic.rejected);
    out.field("overload_refusals", info.traffic.refused);
    out.field("evicted_clients", info.traffic.shed);
  }
  if (section("Replication"))
    out.field("role", "master");  // Redis's word for one that takes writes.
  if (section("CPU")) {
    reply_cpu_time(out, "used_cpu_sys", info.system_time);
    reply_cpu_time(out, "used_cpu_user", info.user_time);
  }
}

void reply_cluster(ReplyVisitor& out, ClusterReport& cluster) {
  out.record();
  out.list("nodes", cluster.nodes, [](ReplyVisitor& item, ClusterReport::Node& node) {
    item.record();
    item.field("id", node.id);
    item.field("address", node.address);
    item.field("port", node.port);
    item.field("up", node.up);
    item.field("leaving", node.leaving);
    item.field("draining", node.draining);
    item.field("self", node.self);
    item.field("level", node.level);
    item.field("clock_error_ms", node.clock_error);
  });
  out.list("shards", cluster.shards, [](ReplyVisitor& item, ClusterReport::Shard& shard) {
    item.record();
    item.field("id", shard.id);
    item.text_or_null("leader", shard.leader);
    item.list("voters", shard.voters);
    item.list("standbys", shard.standbys);
  });
  out.field("level", cluster.level);
}

void reply_branch(ReplyVisitor& out, Branch& branch, bool is_root = false) {
  out.record();
  out.field("path", branch.path);
  out.field("kind", branch.kind);
  out.field("state", branch.state);
  out.field("restarts", branch.restarts);
  out.field("last_exit", branch.last_exit);
  if (out.describes() && !is_root) return out.empty_list("children");  // A schema must end.
  out.list("children", branch.children,
           [](ReplyVisitor& item, Branch& child) { reply_branch(item, child); });
}

struct BackupNumber {
  static constexpr Kind kind = Kind::number;
  static runtime::BackupId read(Arguments& in, What what) {
    return runtime::BackupId{in.number(what)};
  }
  static std::string spell(runtime::BackupId id) {
    return std::to_string(static_cast<std::uint64_t>(id));
  }
};

}  // namespace

bool AskInfo::wants(std::string_view section) const {
  return sections.empty() || std::ranges::any_of(sections, [section](std::string_view asked) {
           const auto is = [asked](std::string_view word) {
             return runtime::equal_ignoring_case(asked, word);
           };
           return is(section) || is("all") || is("default") || is("everything");
         });
}

constexpr Spec<AskInfo, NodeInfo> get_info{
    {.command = "INFO",
     .summary = "Report the node's figures",
     .roles = every_role,
     .scope = Scope::named,
     .route = {"getInfo", "GET /info"},
     .wrapping = Wrapping::info_text},
    [](Parameters& in, AskInfo& ask) {
      in.argument<Text>("section", "the section", ask.sections).many().optional().resp_only();
    },
    reply_info,
    by_planner};

constexpr Spec<Empty, std::string> list_nodes{
    {.command = "CLUSTER",
     .subcommand = "NODES",
     .summary = "List the members, or remove one",
     .roles = every_role,
     .scope = Scope::named,
     .repeatable = true,
     .grammar = Grammar{"NODES | STATUS | REMOVE node", 1}},
    no_parameters,
    [](ReplyVisitor& out, std::string& lines) { out.field("nodes", lines); },
    by_planner};

constexpr Spec<Empty, ClusterReport> get_cluster{{.command = "CLUSTER",
                                                  .subcommand = "STATUS",
                                                  .roles = every_role,
                                                  .scope = Scope::named,
                                                  .route = {"getCluster", "GET /cluster"},
                                                  .wrapping = Wrapping::json_text},
                                                 no_parameters,
                                                 reply_cluster,
                                                 by_planner};

constexpr Spec<RemoveNode, runtime::Done> remove_node{
    {.command = "CLUSTER",
     .subcommand = "REMOVE",
     .route = {"removeNode", "DELETE /cluster/nodes/{node}"}},
    [](Parameters& in, RemoveNode& remove) { in.argument<Text>("node", "REMOVE", remove.id); },
    reply_ok,
    by_planner};

constexpr Spec<Empty, std::vector<TreeOfNode>> get_tree{
    {.command = "TREE",
     .summary = "Show every node's supervision tree, as JSON",
     .roles = readers,
     .scope = Scope::named,
     .route = {"getTree", "GET /tree"},
     .wrapping = Wrapping::json_text,
     .runs_alone = true},
    no_parameters,
    [](ReplyVisitor& out, std::vector<TreeOfNode>& trees) {
      out.list(out.is_json() ? "nodes" : "", trees, [](ReplyVisitor& item, TreeOfNode& tree) {
        item.record();
        item.field("node", tree.node);
        item.field("worker", tree.worker);
        reply_branch(item, tree.root, /*is_root=*/true);
      });
    },
    by_planner};

constexpr Spec<RestartActor, runtime::Done> restart_actor{
    {.command = "RESTART",
     .summary = "Kill an actor of the tree, as a crash would",
     .route = {"restartActor", "POST /tree/restart"},
     .runs_alone = true},
    [](Parameters& in, RestartActor& restart) {
      in.argument<Text>("path", "the path", restart.path);
    },
    reply_ok,
    by_planner};

constexpr Spec<AdvanceClock, runtime::Done> advance_clock{
    {.command = "ADVANCE",
     .summary = "Move the clock of a node for tests",
     .route = {"advanceClock", "POST /clock/advance"},
     .runs_alone = true},
    [](Parameters& in, AdvanceClock& advance) {
      in.argument<Duration>("duration", "the duration", advance.by).shown_as("d");
    },
    reply_ok,
    by_planner};

constexpr Spec<Empty, OpenedBackup> begin_backup{{.command = "BACKUP",
                                                  .subcommand = "BEGIN",
                                                  .summary = "Copy the whole cluster",
                                                  .repeatable = true},
                                                 no_parameters,
                                                 [](ReplyVisitor& out, OpenedBackup& backup) {
                                                   out.record();
                                                   out.field("id", backup.id);
                                                   out.field("format", backup.format);
                                                   out.field("shards", backup.begun.shards);
                                                   out.field("jobs", backup.begun.jobs);
                                                 },
                                                 by_planner};

constexpr Spec<runtime::ReadBackup, runtime::BackupPiece> read_backup{
    {.command = "BACKUP", .subcommand = "READ", .repeatable = true},
    [](Parameters& in, runtime::ReadBackup& read) {
      in.argument<BackupNumber>("id", "the backup's id", read.id);
      in.argument<Number<0, runtime::ShardId{runtime::limits::shards - 1}>>("shard", "the shard",
                                                                            read.shard);
      in.argument<Number<>>("piece", "the piece", read.piece);
    },
    [](ReplyVisitor& out, runtime::BackupPiece& piece) {
      out.tuple();
      out.field("bytes", piece.bytes);
      out.field("jobs", piece.jobs);
    }};

constexpr Spec<runtime::EndBackup, runtime::Done> end_backup{
    {.command = "BACKUP", .subcommand = "END", .repeatable = true},
    [](Parameters& in, runtime::EndBackup& end) {
      in.argument<BackupNumber>("id", "the backup's id", end.id);
    },
    reply_ok};

constexpr auto node_specs = std::to_array<const AnySpec*>(
    {&get_info, &list_nodes, &get_cluster, &remove_node, &get_tree, &restart_actor, &advance_clock,
     &begin_backup, &read_backup, &end_backup});
constexpr Group node_operations{"node", node_specs};

}  // namespace muster::protocol
