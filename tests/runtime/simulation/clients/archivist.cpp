#include "tests/runtime/simulation/clients/archivist.hpp"

namespace muster::simulation {

void Archivist::start(Node& node) {
  // A backup whose node restarts holds the shards up for longer than a calm run allows.
  if (office_.menu.has(Feature::backups) && !office_.plan.calm)
    office_.repeat(node, 25s, [this, &node] { begin(node); });
}

void Archivist::begin(Node& node) {
  const auto copy = std::make_shared<Copy>(Copy{BackupId{office_.world.draw()}});
  ask(node, BeginBackup{copy->id}, [this, &node, copy](const Reply& reply) {
    if (!failed(reply)) read(node, copy, 0);
  });
}

void Archivist::read(Node& node, const std::shared_ptr<Copy>& copy, std::uint64_t piece) {
  if (piece == 0) copy->shards.emplace_back();
  const auto shard = static_cast<ShardId>(copy->shards.size() - 1);
  ask(node, ReadBackup{copy->id, shard, piece}, [this, &node, copy, piece](const Reply& reply) {
    if (failed(reply)) return ask(node, EndBackup{copy->id});
    if (const std::string& bytes = std::get<BackupPiece>(reply).bytes; !bytes.empty()) {
      for (const KeyValue& pair : decode_stored<std::vector<KeyValue>>(bytes))
        copy->shards.back().put(pair.key, pair.value);
      return read(node, copy, piece + 1);
    }
    copy->shards.back().commit();
    if (copy->shards.size() < office_.plan.replica.shards) return read(node, copy, 0);
    check(node, *copy);
    ask(node, EndBackup{copy->id});
  });
}

void Archivist::check(const Node& node, Copy& copy) {
  const ShardId shards = office_.plan.replica.shards;
  std::vector<LogIndex> indexes;
  for (ShardId shard = 0; shard < shards; ++shard) {
    history_.compare(node.id(), shard, copy.shards[shard]);
    indexes.push_back(State{copy.shards[shard], shard, shards}.header.applied_index);
  }
  require(history_.is_one_moment(indexes), "a backup is not of one moment");
  office_.world.saw(Sight::backup_taken);
}

void Archivist::ask(Node& node, BackupQuery query, Caller::Then then) {
  office_.caller.ask(node, Query{query}, {ErrorCode::too_big}, std::move(then));
}

}  // namespace muster::simulation
