#include "runtime/storage/folder/mark_file.hpp"

#include "runtime/model/encoding.hpp"
#include "runtime/storage/checksum.hpp"

namespace muster::runtime {
namespace {

constexpr const char* marks_file = "marks";
constexpr std::size_t sector_bytes = 512;
/// As many as fit, whatever their numbers.
constexpr std::size_t most_marked_peers = 8;
constexpr char filler = ' ';

}  // namespace

MarkFile::MarkFile(const std::filesystem::path& folder, NodeId self, File::Mode mode)
    : file_(folder / marks_file, mode), self_(self) {}

bool MarkFile::tells_of_divergence(const std::filesystem::path& folder, const Identity& identity) {
  if (!exists(folder / marks_file)) return false;
  const MarkFile file{folder, identity.node, File::Mode::read};
  for (ShardId shard = 0; shard < identity.shards; ++shard) {
    if (file.read(shard).diverged) return true;
  }
  return false;
}

Marks MarkFile::read(ShardId shard) const {
  std::string sealed = file_.read(shard * sector_bytes, sector_bytes);
  sealed.erase(sealed.find_last_not_of(filler) + 1);
  const auto marks = decode<Marks>(unseal(sealed).value_or(""));
  return marks && marks->self == self_ ? *marks : Marks{};
}

void MarkFile::write(ShardId shard, Marks marks, bool sync) try {
  if (marks.peers.size() > most_marked_peers) marks.peers.resize(most_marked_peers);
  std::string sealed = seal(encode(marks));
  sealed.resize(sector_bytes, filler);
  file_.write(shard * sector_bytes, sealed);
  if (sync) file_.sync();
} catch (const StorageFault&) {
  return;
}

}  // namespace muster::runtime
