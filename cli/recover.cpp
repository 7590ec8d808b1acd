// `muster cluster recover`, which works on folders and talks to no node.

#include <fmt/chrono.h>
#include <fmt/core.h>

#include "actors/entropy.hpp"
#include "cli/commands.hpp"
#include "cli/failure.hpp"
#include "cli/terminal.hpp"
#include "runtime/model/text.hpp"
#include "runtime/storage/recovery.hpp"

namespace muster::cli {
namespace {

using namespace runtime;

std::string utc(WallTime time) {
  return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}",
                     fmt::gmtime(std::chrono::system_clock::to_time_t(time)));
}

std::string shards_text(const std::vector<RecoveredShard>& shards) {
  Table table;
  table.add({"SHARD", "FROM", "LAST ENTRY", "LAST CHANGE", "UNFINISHED JOBS"});
  for (std::size_t number = 0; number < shards.size(); ++number) {
    const RecoveredShard& shard = shards[number];
    table.add({std::to_string(number),
               shard.source ? printable(shard.source->string(), 4096) : "(starts empty)",
               std::to_string(shard.last_entry), shard.last_change ? utc(*shard.last_change) : "-",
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

}  // namespace

int run(const ClusterRecover& recover) {
  if (recover.data.empty()) throw UsageError{"--data must name a folder"};
  const RecoveryPlan plan{.survivors = {recover.survivors.begin(), recover.survivors.end()},
                          .target = recover.data,
                          .node = actors::draw_entropy(),
                          .cluster = actors::draw_entropy(),
                          .accept_empty_shards = recover.accept_empty_shards,
                          .accept_stale_shards = recover.accept_stale_shards};
  const Recovery recovery = runtime::recover(plan);

  std::string text = shards_text(recovery.shards) + '\n';
  for (const Gap& gap : recovery.gaps) text += gap_text(gap);
  text += fmt::format(
      "The last changes that were answered may be missing: a job added after its shard's last\n"
      "change is lost, and one finished after it will run again.\n\n"
      "Node {} is now a new cluster. Start it with `muster serve --data {}`,\n"
      "then join the others to it on empty folders. Do not start the old folders again.\n",
      short_node_name(plan.node), printable(recover.data, 4096));
  print(text);
  return exit_success;
}

}  // namespace muster::cli
