// `muster backup`

#include <fmt/core.h>

#include <thread>

#include "cli/output/progress.hpp"
#include "cli/output/report.hpp"
#include "cli/output/terminal.hpp"
#include "client/client.hpp"
#include "runtime/model/text.hpp"
#include "runtime/storage/recovery/backup_folder.hpp"

namespace muster::cli {
namespace {

constexpr int backup_attempts = 5;
constexpr runtime::Millis between_backups{500};

/// The shards' leaders keep their states for as long as this lives.
class PinnedCluster {
 public:
  explicit PinnedCluster(Client& client)
      : client_(client),
        begun_(client.read({"BACKUP", "BEGIN"})),
        id_(std::to_string(begun_.field("id").number())) {}
  PinnedCluster(const PinnedCluster&) = delete;

  ~PinnedCluster() {
    try {
      client_.ask({"BACKUP", "END", id_});
    } catch (const Failure&) {
      // They let go by themselves.
    }
  }

  [[nodiscard]] std::uint64_t figure(std::string_view name) const {
    return begun_.field(name).number();
  }

  Answer piece(std::uint64_t shard, std::uint64_t number) {
    return client_.read({"BACKUP", "READ", id_, std::to_string(shard), std::to_string(number)});
  }

 private:
  Client& client_;
  Answer begun_;
  std::string id_;
};

runtime::BackupManifest copy_cluster(Client& client, runtime::BackupWriter& writer) {
  PinnedCluster cluster{client};
  runtime::BackupManifest manifest{
      cluster.figure("format"),
      std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()),
      cluster.figure("jobs")};
  ProgressBar bar{"Backing up jobs", manifest.jobs};
  for (std::uint64_t shard = 0; shard < cluster.figure("shards"); ++shard) {
    std::uint64_t number = 0;
    manifest.shards.push_back(writer.write(static_cast<runtime::ShardId>(shard), [&] {
      const Answer piece = cluster.piece(shard, number++);
      bar.advance(piece.at(1).number());
      return piece.at(0).text();
    }));
  }
  return manifest;
}

/// A backup is lost with any of its shards' leaders.
runtime::BackupManifest copy_patiently(Client& client, runtime::BackupWriter& writer) {
  for (int attempt = 1;; ++attempt) {
    try {
      return copy_cluster(client, writer);
    } catch (const Disconnected& outage) {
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
  Client client{backup.client};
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
