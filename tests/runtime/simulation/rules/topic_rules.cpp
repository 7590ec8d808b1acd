#include "tests/runtime/simulation/rules/topic_rules.hpp"

#include "runtime/model/packed_records.hpp"
#include "runtime/shard/topics/partitions.hpp"
#include "tests/runtime/simulation/clients/menu.hpp"

namespace muster::simulation {
namespace {

RecordRun records_from(State& state, const PartitionRow& row, Offset offset) {
  RecordRun run = read_run(state, row, {.offset = offset}, UINT32_MAX, SIZE_MAX);
  require(offset + run.count == row.end, "partition {} has lost records", row.id);
  return run;
}

std::string cause_of_record(PartitionId partition, Offset offset) {
  return fmt::format("record {} of partition {} of topic '{}'", offset, partition, Menu::topic);
}

}  // namespace

void TopicRules::check(const Chapter& chapter) {
  for (const auto& [key, value] : chapter.written) {
    if (key.front() != 'P') continue;
    State& state = chapter.state;
    const PartitionRow& row = state.topics.partitions.at(key_number(key, 1));
    state.topics.rows.at(row.topic).shared.topic == Menu::topic ? take_records(chapter, row)
                                                                : take_events(state, row);
  }
  for (const Chapter::Change& change : chapter.changes) {
    if (!change.before && change.life.cause().starts_with("record ")) check_job(change.life);
  }
}

void TopicRules::audit(const Chronicle& chronicle) const {
  for (const auto& [id, partition] : partitions_) {
    for (Offset offset = 0; offset < partition.records.size(); ++offset) {
      const std::string cause = cause_of_record(id, offset);
      require(fed_.contains({Menu::feed, cause}), "a subscription made no job of {}", cause);
    }
  }
  for (const Life& life : chronicle.lives()) {
    const Job& job = life.row;
    if (life.deleted || !chronicle.state(job.id.shard).queues.at(job.queue).settings.events_topic)
      continue;
    const auto event = last_events_.find(to_string(job.id));
    const std::string outcome = fmt::format(R"("status":"{}")", name(job.status));
    require_of(life, event != last_events_.end() && event->second.find(outcome) != outcome.npos,
               "has a last event that is not its outcome");
    world_.saw(Sight::event_published);
  }
}

void TopicRules::take_records(const Chapter& chapter, const PartitionRow& row) {
  Partition& partition = partitions_[row.id];
  for_each_record(records_from(chapter.state, row, partition.records.size()), [&](Offset /*offset*/,
                                                                                  const RecordView&
                                                                                      view) {
    partition.records.push_back({std::string{view.key}, std::string{view.body}, chapter.served()});
    const Record& record = partition.records.back();
    bodies_.insert(record.body);
    require(record.key.empty() || keys_.try_emplace(record.key, row.id).first->second == row.id,
            "the records of key {} are in two partitions", record.key);
  });
  const TopicSettings& settings = chapter.state.topics.rows.at(row.topic).shared.settings;
  const Millis retention = settings.retention.value_or(defaults::topic_retention);
  for (; partition.earliest < row.earliest; ++partition.earliest) {
    const bool old =
        partition.records.at(partition.earliest).stored + retention <= chapter.served();
    require(old || (settings.retention_bytes && row.earliest < row.end), "{} was dropped early",
            cause_of_record(row.id, partition.earliest));
    world_.saw(Sight::record_dropped);
  }
}

void TopicRules::take_events(State& state, const PartitionRow& row) {
  for_each_record(records_from(state, row, std::exchange(events_read_[row.id], row.end)),
                  [&](Offset /*offset*/, const RecordView& event) {
                    last_events_[std::string{event.key}] = event.body;
                  });
}

/// Its cause is "record OFFSET of partition ID of …".
void TopicRules::check_job(const Life& life) {
  const std::string& cause = life.cause();
  const auto number_after = [&](std::string_view word) {
    return std::stoul(cause.substr(cause.find(word) + word.size()));
  };
  const Record& record =
      partitions_[static_cast<PartitionId>(number_after("partition "))].records.at(
          number_after("record "));
  require(life.body == record.body && life.names().key == record.key,
          "the job of {} has another body or key", cause);
  require(fed_.emplace(life.queue, cause).second, "a subscription made two jobs of {}", cause);
  world_.saw(Sight::record_fed);
}

}  // namespace muster::simulation
