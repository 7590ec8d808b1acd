// The subcommands for a node and its cluster.

#include "cli/arguments/subcommands.hpp"

namespace muster::cli {
namespace {

void describe(Syntax syntax, Serve& serve) {
  struct Given {
    std::string file = variable("MUSTER_CONFIG");
    Flags flags;
    bool for_tests = false;
  };
  const auto given = std::make_shared<Given>();
  serve.read_again = [given] {
    return given->for_tests ? load_test_config(given->flags)
                            : load_config(given->file, given->flags);
  };
  syntax.flag("--test", "For tests: in memory, on free ports, with a clock that ADVANCE moves",
              [given, &serve] { serve.for_tests = given->for_tests = true; });
  syntax.text("--config", "FILE", "JSON file whose keys are these flags' names", given->file);
  for (const Setting& setting : settings()) {
    const auto set = [given, &setting](Text text) { given->flags[setting.name] = text; };
    const std::string name = std::string{"--"} + setting.name;
    if (setting.type == JsonType::boolean) {
      syntax.flag(name, setting.help, [set] { set("true"); });
    } else {
      syntax.option(name, setting.placeholder, setting.help, set);
    }
  }
  syntax.footer(
      "Each flag has a variable, such as MUSTER_LOG_LEVEL. Flags win over variables, and\n"
      "variables over the file. SIGTERM or Ctrl-C stops the node gracefully.");
}

void complete(Serve& serve) { serve.config = serve.read_again(); }

void describe(Syntax syntax, Certs& certs) {
  syntax.list("NODE...", "A node's host names and IP addresses, between commas", certs.nodes);
  syntax.name("--dir", "DIR", "Where to write the files (certs)", certs.folder);
  syntax.name("--ca", "DIR", "Sign with the authority in another folder", certs.authority);
  syntax.duration("--valid", "How long a node's certificate lasts (365d)", certs.valid_for, 1s);
  syntax.footer(
      "Writes HOST.pem and HOST.key for each node, named after its first host, and ca.pem and\n"
      "ca.key unless there is an authority. It never overwrites a file.");
}

void complete(Certs& certs) {
  if (certs.nodes.empty()) throw UsageError{"name a node: muster certs a.example.com,10.0.0.1"};
}

void describe(Syntax syntax, Bench& bench) {
  syntax.number("--producers", "Connections that add jobs (16)", bench.producers, 1'000);
  syntax.number("--consumers", "Connections that fetch and acknowledge them (16)", bench.consumers,
                1'000);
  syntax.number("--batch", "Jobs at a time, for each connection (1)", bench.batch, 10'000);
  syntax.number("--queues", "Queues to deal the connections out over (1)", bench.queues, 1'000);
  syntax.number("--bytes", "The size of a body (128)", bench.bytes, 1 << 20);
  syntax.number("--seconds", "How long to measure (5)", bench.seconds, 600);
  syntax.footer(
      "The load is real, and competes with other work. It uses the queues muster-bench.q0, .q1\n"
      "and so on, which keep their jobs for a minute. Connections are dealt out over the servers.");
}

void describe(Syntax syntax, Restart& restart) {
  syntax.text("PATH", "", "The actor's path, as `muster tree` shows it", restart.path)->required();
}

void describe(Syntax syntax, ClusterRemove& remove) {
  syntax.text("NODE", "", "The member's id, or the start of it", remove.node)->required();
  syntax.duration("--timeout", "How long to wait for it to leave (5m)", remove.timeout);
  syntax.footer("Its shards move to the other members first. If it is running, it then stops.");
}

void describe(Syntax syntax, ClusterRecover& recover) {
  syntax
      .option("--from", "DIR", "A stopped node's data folder; repeat it for each that is left",
              [&recover](Text text) { recover.survivors.push_back(text); })
      ->required()
      ->take_all();
  syntax.text("--data", "NEW_DIR", "Where to put the new cluster's first node", recover.data)
      ->required();
  syntax.flag("--accept-empty-shards", "Give up the jobs of shards that no folder holds",
              recover.accept_empty_shards);
  syntax.flag("--accept-stale-shards", "Take old copies of shards that had moved to other nodes",
              recover.accept_stale_shards);
  syntax.footer(
      "Only for when a majority is gone for good: changes that had been answered may be missing.\n"
      "It needs no running node, and changes nothing in the old folders.");
}

void describe(Syntax syntax, Backup& backup) {
  syntax.text("DIR", "", "A new or empty folder on this machine", backup.folder)->required();
  syntax.footer("It holds the whole cluster as it was at one moment, and needs an admin's token.");
}

void describe(Syntax syntax, Restore& restore) {
  syntax.text("DIR", "", "What `muster backup` wrote", restore.backup)->required();
  syntax.text("--data", "NEW_DIR", "Where to put the new cluster's first node", restore.data)
      ->required();
  syntax.footer("It needs no running node, and changes nothing in the backup.");
}

void describe(Syntax syntax, Verify& verify) {
  syntax.text("DIR", "", "A stopped node's data folder, or a backup", verify.folder)->required();
  syntax.footer("It reads everything, changes nothing, and exits with 1 if it finds damage.");
}

}  // namespace

void add_serve_command(Subcommands& all) {
  all.add<Serve>("serve", "Run a node", describe, complete);
}

void add_node_commands(Subcommands& all) {
  all.add<Tree>("tree", "Show every node's supervision tree");
  all.add<Restart>("restart", "Kill an actor of the tree, as a crash would", describe);
  all.add<Bench>("bench", "Measure how many jobs a second a node or a cluster takes", describe);
  all.add<Certs>("certs", "Make an authority, and certificates for nodes", describe, complete);
  all.add<Backup>("backup", "Copy a running cluster into a folder", describe);
  all.add<Restore>("restore", "Found a new cluster on a backup", describe);
  all.add<Verify>("verify", "Check a stopped node's folder, or a backup", describe);
}

void add_cluster_commands(Subcommands& all) {
  Subcommands cluster = all.group("cluster", "Show or change the cluster's members");
  cluster.add<ClusterStatus>("status", "Show the members, and where each shard is");
  cluster.add<ClusterRemove>("remove", "Take a member out of the cluster", describe);
  cluster.add<ClusterRecover>("recover", "Found a new cluster on the folders of a lost one",
                              describe);
}

}  // namespace muster::cli
