// `muster cluster recover` and `muster restore`, which work on folders and talk to no node.

#include <fmt/core.h>

#include "actors/entropy.hpp"
#include "cli/commands.hpp"
#include "cli/failure.hpp"
#include "cli/output/progress.hpp"
#include "cli/output/terminal.hpp"
#include "runtime/model/text.hpp"
#include "runtime/storage/recovery/recovery.hpp"

namespace muster::cli {
namespace {

using namespace runtime;

std::string shards_text(const std::vector<RecoveredShard>& shards) {
  Table table;
  table.add({"SHARD", "FROM", "LAST ENTRY", "LAST CHANGE", "UNFINISHED JOBS"});
  for (std::size_t number = 0; number < shards.size(); ++number) {
    const RecoveredShard& shard = shards[number];
    table.add({std::to_string(number),
               shard.source ? printable(shard.source->string(), 4096) : "(starts empty)",
               std::to_string(shard.last_entry),
               shard.last_change ? rough_time(*shard.last_change) : "-",
               std::to_string(shard.counts.unfinished())});
  }
  return table.render();
}

std::string gap_text(const Gap& gap) {
  if (gap.lost > 0) {
    return fmt::format("Shard {} has lost up to {} of the follow-ups that shard {} sent it.\n",
                       gap.to, gap.lost, gap.from);
  }
  return fmt::format("Shard {} may get up to {} of its follow-ups from shard {} a second time.\n",
                     gap.to, gap.forgotten, gap.from);
}

NewCluster new_cluster(const std::string& data) {
  if (data.empty()) throw UsageError{"--data must name a folder"};
  return {data, actors::draw_entropy(), actors::draw_entropy(),
          std::chrono::floor<Micros>(std::chrono::system_clock::now())};
}

std::string next_steps(const NewCluster& cluster) {
  return fmt::format(
      "Node {} is now a new cluster. Start it with `muster serve --data {}`,\n"
      "then join the others to it on empty folders. Do not start the old folders again.\n",
      short_node_name(cluster.node), printable(cluster.folder.string(), 4096));
}

}  // namespace

int run(const ClusterRecover& recover) {
  const RecoveryPlan plan{.survivors = {recover.survivors.begin(), recover.survivors.end()},
                          .cluster = new_cluster(recover.data),
                          .accept_empty_shards = recover.accept_empty_shards,
                          .accept_stale_shards = recover.accept_stale_shards};
  const Recovery recovery = runtime::recover(plan);

  std::string text = shards_text(recovery.shards) + '\n';
  for (const Gap& gap : recovery.gaps) text += gap_text(gap);
  text +=
      "The last changes that were answered may be missing: a job added after its shard's last\n"
      "change is lost, and one finished after it will run again.\n\n";
  print(text + next_steps(plan.cluster));
  return exit_success;
}

int run(const Restore& restore) {
  const NewCluster cluster = new_cluster(restore.data);
  const BackupReader backup{restore.backup};
  const BackupManifest& manifest = backup.manifest();
  const Recovery recovery = [&] {
    ProgressBar bar{"Verifying and restoring", 2 * manifest.bytes(), ProgressBar::Unit::bytes};
    return runtime::restore(backup, cluster, [&bar](std::uint64_t bytes) { bar.advance(bytes); });
  }();
  std::string text =
      fmt::format("Restored {} as of {}. One that has finished since will run again.\n",
                  counted(manifest.jobs, "job", "jobs"), format_time(manifest.taken));
  for (const Gap& gap : recovery.gaps) text += gap_text(gap);
  print(text + '\n' + next_steps(cluster));
  return exit_success;
}

}  // namespace muster::cli
