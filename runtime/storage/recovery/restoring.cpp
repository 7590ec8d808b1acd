#include "runtime/storage/recovery/restoring.hpp"

namespace muster::runtime {

Recovery restore(const BackupReader& backup, const NewCluster& cluster, const OnRead& on_read) {
  require_vacant(cluster.folder);
  backup.verify(on_read);
  const auto shards = static_cast<ShardId>(backup.manifest().shards.size());
  return found_cluster(cluster, shards, [&](ShardId shard, StateStore& store) {
    const auto keep = [&store](const std::vector<KeyValue>& pairs) {
      for (const KeyValue& pair : pairs) store.put(pair.key, pair.value);
      store.commit();
    };
    backup.read(shard, keep, on_read);
  });
}

}  // namespace muster::runtime
