// `muster verify`, which works on a folder and talks to no node.

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/failure.hpp"
#include "cli/output/progress.hpp"
#include "cli/output/terminal.hpp"
#include "runtime/storage/folder/quoted.hpp"
#include "runtime/storage/recovery/backup_folder.hpp"
#include "runtime/storage/recovery/verifying.hpp"

namespace muster::cli {
namespace {

std::string verify_backup(const std::filesystem::path& path) {
  const runtime::BackupReader backup{path};
  const runtime::BackupManifest& manifest = backup.manifest();
  ProgressBar bar{"Verifying", manifest.bytes(), ProgressBar::Unit::bytes};
  backup.verify([&bar](std::uint64_t bytes) { bar.advance(bytes); });
  return fmt::format("{} is a whole backup of {}, as of {}.\n", runtime::quoted(path),
                     runtime::counted(manifest.jobs, "job", "jobs"),
                     runtime::format_time(manifest.taken));
}

std::string verify_node(const std::filesystem::path& path) {
  ProgressBar bar{"Verifying", 0, ProgressBar::Unit::bytes};
  const runtime::DataFolder folder{path, runtime::FolderLock::Use::read};
  const auto shards =
      runtime::verify_folder(folder, [&bar](std::uint64_t bytes) { bar.advance(bytes); });
  Table table;
  table.add({"SHARD", "STATE AT ENTRY", "LOG UP TO ENTRY"});
  for (std::size_t shard = 0; shard < shards.size(); ++shard) {
    table.add({std::to_string(shard), std::to_string(shards[shard].applied_index),
               std::to_string(shards[shard].last_index)});
  }
  return table.render() + '\n' + runtime::quoted(path) + " is intact.\n";
}

}  // namespace

int run(const Verify& verify) {
  const std::filesystem::path path{verify.folder};
  if (!is_directory(path)) throw Failure{"there is no folder " + runtime::quoted(path)};
  print(runtime::BackupReader::recognises(path) ? verify_backup(path) : verify_node(path));
  return exit_success;
}

}  // namespace muster::cli
