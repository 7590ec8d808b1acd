// `muster backup`

#include <fmt/core.h>

#include <thread>

#include "cli/connect.hpp"
#include "cli/output/json.hpp"
#include "cli/output/progress.hpp"
#include "cli/output/terminal.hpp"
#include "protocol/operations/node.hpp"
#include "runtime/storage/recovery/backup_folder.hpp"

namespace muster::cli {
namespace {

constexpr int backup_attempts = 5;
constexpr runtime::Millis between_backups{500};

/// The shards' leaders keep their states of one moment for as long as this lives.
struct PinnedCluster {
  explicit PinnedCluster(client::Client& of)
      : client(of), backup(of.call(protocol::begin_backup, {})) {}
  PinnedCluster(const PinnedCluster&) = delete;

  ~PinnedCluster() {
    try {
      client.call(protocol::end_backup, {id});
    } catch (const Failure&) {
      // They let go by themselves.
    }
  }

  client::Client& client;
  protocol::OpenedBackup backup;
  runtime::BackupId id{backup.id};
};

runtime::BackupManifest copy_cluster(client::Client& client, runtime::BackupWriter& writer) {
  const PinnedCluster cluster{client};
  runtime::BackupManifest manifest{
      cluster.backup.format,
      std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()),
      cluster.backup.begun.jobs};
  ProgressBar bar{"Backing up jobs", manifest.jobs};
  for (runtime::ShardId shard = 0; shard < cluster.backup.begun.shards; ++shard) {
    std::uint64_t number = 0;
    manifest.shards.push_back(writer.write(shard, [&] {
      auto piece = client.call(protocol::read_backup, {cluster.id, shard, number++});
      bar.advance(piece.jobs);
      return std::move(piece.bytes);
    }));
  }
  return manifest;
}

/// Starts over if a shard's leader is lost, since the state that it kept is lost with it.
runtime::BackupManifest copy_patiently(client::Client& client, runtime::BackupWriter& writer) {
  for (int attempt = 1;; ++attempt) {
    try {
      return copy_cluster(client, writer);
    } catch (const client::Disconnected& outage) {
      if (attempt == backup_attempts) throw;
      complain(std::string{outage.what()} + "; starting over");
      std::this_thread::sleep_for(attempt * between_backups);
    }
  }
}

}  // namespace

int run(const Backup& backup) {
  if (backup.folder.empty()) throw UsageError{"DIR must name a folder"};
  runtime::BackupWriter writer{backup.folder};
  auto client = connect(backup.client);
  const runtime::BackupManifest manifest = copy_patiently(client, writer);
  writer.finish(manifest);
  const std::string taken = runtime::format_time(manifest.taken);
  if (backup.client.json) {
    print(fmt::format(R"({{"folder":{},"taken":"{}","shards":{},"jobs":{},"bytes":{}}})"
                      "\n",
                      json_string(backup.folder), taken, manifest.shards.size(), manifest.jobs,
                      manifest.bytes()));
  } else {
    print(fmt::format("Backed up {} as of {} into {} ({:.1f} MB).\n",
                      runtime::counted(manifest.jobs, "job", "jobs"), taken,
                      runtime::printable(backup.folder, 4096),
                      static_cast<double>(manifest.bytes()) / 1e6));
  }
  return exit_success;
}

}  // namespace muster::cli
