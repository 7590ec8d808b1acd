#include "tests/runtime/simulation/clients/streams.hpp"

#include "runtime/model/packed_records.hpp"

namespace muster::simulation {
namespace {

constexpr auto group_name = "books";

JoinGroup member_on(const Node& node) {
  return {Menu::topic, group_name, fmt::format("n{}", node.id()), 2s};
}

}  // namespace

void Streams::start(Node& node) {
  if (!office_.menu.has(Feature::topics)) return;
  office_.repeat(node, 6s, [this, &node] {
    Orders::Order& order = office_.orders.place(Role::record);
    AddRecord record{Menu::topic, order.body, world_.pick<std::string>({"", "ada", "bob"})};
    if (world_.one_in(2)) record.dedup = order.name();
    order.accepted = false;
    append(node, order, record);
  });
  office_.repeat(node, 10s, [this, &node] { world_.one_in(2) ? read(node) : meddle(node); });
  poll(node, {});
}

bool Streams::lagging() {
  for (PartitionId id = 0; id < office_.menu.partitions(); ++id) {
    const TopicRules::Partition& partition = office_.topics.partition(id);
    if (std::max(seat(id).committed.value_or(0), partition.earliest) < partition.records.size())
      return true;
  }
  return false;
}

/// One with a DEDUP name is sent again whatever the answer was, and now and then after a success.
void Streams::append(Node& node, Orders::Order& order, const AddRecord& record) {
  const std::optional<bool> so_far = order.accepted;
  if (so_far != true) order.accepted.reset();
  office_.caller.ask(
      node, TopicCommand{record}, {ErrorCode::no_space},
      [this, &node, &order, record, so_far](const Reply& reply) {
        if (refused(reply)) order.accepted = so_far;
        if (const auto* added = topic_reply<RecordAdded>(reply)) {
          order.accepted = true;
          const auto& records = office_.topics.partition(added->partition).records;
          require(added->offset < records.size() && records[added->offset].body == record.body,
                  "record {} is not where its append was told", name_in(record.body));
        }
        if (!record.dedup.empty() && (timed_out(reply) || world_.one_in(4)) && office_.working())
          append(node, order, record);
      });
}

void Streams::read(Node& node) {
  const auto id = static_cast<PartitionId>(world_.below(office_.menu.partitions()));
  const TopicRules::Partition& partition = office_.topics.partition(id);
  const Offset end = partition.records.size();
  const Offset from = world_.below(end + 1);
  office_.caller.ask(
      node, TopicFetch{ReadRecords{Menu::topic, id, {.offset = from}, 100, 500ms}},
      {ErrorCode::out_of_range}, [this, &partition, from, end](const Reply& reply) {
        if (timed_out(reply)) return;
        if (failed(reply))
          return require(from < partition.earliest, "a read was refused a record that is kept");
        Offset next = from;
        for (const RecordRun& run : topic_reply<Records>(reply)->runs) {
          require(run.first == from, "a read began at another offset than it asked for");
          check_run(run);
          next += run.count;
        }
        if (next >= end) return;
        std::size_t bytes = 0;  // With the first record that was left out.
        for (Offset offset = from; offset <= next; ++offset)
          bytes += partition.records[offset].body.size() + partition.records[offset].key.size() +
                   record_overhead;
        require(next > from && bytes > limits::record_reply_bytes,
                "a read missed a record that had been committed");
      });
}

void Streams::meddle(Node& node) {
  office_.caller.ask(
      node, world_.pick<TopicCommand>({Subscribe{Menu::topic, Menu::tap},
                                       Unsubscribe{Menu::topic, Menu::tap},
                                       LeaveGroup{Menu::topic, group_name, member_on(node).member},
                                       SeekGroup{Menu::topic, group_name, {Start::At::earliest}}}));
}

void Streams::poll(Node& node, Progress progress) {
  const bool stalls = office_.working() && world_.one_in(10);
  node.tenant().after(world_.between(0ms, stalls ? 4s : 500ms), [this, &node, progress] {
    if (office_.phase == Office::Phase::closed) return;
    if (office_.phase == Office::Phase::preparing) return poll(node, {});
    const PollGroup request{member_on(node), progress, 3, 2s};
    office_.caller.ask(
        node, TopicFetch{request}, {ErrorCode::out_of_range}, [this, &node](const Reply& reply) {
          if (failed(reply)) return poll(node, {});
          const Records& records = *topic_reply<Records>(reply);
          std::vector<Position> positions;
          for (const RecordRun& run : records.runs) {
            if (run.count == 0) continue;
            check_run(run);
            Offset& delivered = delivered_[run.partition];
            require(
                run.first <= std::max(delivered, office_.topics.partition(run.partition).earliest),
                "the group skipped offset {} of partition {}", delivered, run.partition);
            delivered = std::max(delivered, run.first + run.count);
            positions.push_back({run.partition, run.first + run.count});
          }
          // To start afresh is to read again what a late commit has put back.
          if (positions.empty()) return poll(node, {});
          const Micros work =
              world_.between(0ms, office_.working() && world_.one_in(6) ? 3s : 50ms);
          node.tenant().after(work, [this, &node, next = records.progress, positions] {
            commit(node, next, positions);
          });
        });
  });
}

void Streams::commit(Node& node, Progress progress, std::vector<Position> positions) {
  if (positions.empty()) return poll(node, std::move(progress));
  const Position position = positions.back();
  positions.pop_back();
  const auto holds = [this, id = position.partition, generation = progress.generation] {
    return seat(id).since <= generation;
  };
  const CommitOffset offset{Menu::topic,         group_name,         member_on(node).member,
                            progress.generation, position.partition, position.next};
  office_.caller.ask(node, TopicCommand{offset}, {ErrorCode::stale},
                     [this, &node, progress, positions, holds, held = holds()](const Reply& reply) {
                       if (is(reply, ErrorCode::stale)) {
                         require(!holds(), "the commit of a partition's holder was refused");
                         world_.saw(Sight::commit_refused);
                       }
                       if (failed(reply)) return poll(node, {});
                       require(held, "the commit of a partition's former holder was accepted");
                       commit(node, progress, positions);
                     });
}

void Streams::check_run(const RecordRun& run) {
  const auto& records = office_.topics.partition(run.partition).records;
  for_each_record(run, [&](Offset offset, const RecordView& record) {
    require(offset < records.size() && records[offset].body == record.body &&
                records[offset].key == record.key,
            "a reader got a record at offset {} of partition {} that is not the committed one",
            offset, run.partition);
    world_.saw(Sight::record_read);
  });
}

Seat Streams::seat(PartitionId partition) {
  State& home =
      office_.chronicle.state(shard_of_partition(Menu::topic, office_.plan.replica.shards));
  const TopicRow* topic = home.topics.find(Menu::topic);
  if (topic == nullptr || topic->groups.empty()) return {};
  const std::vector<Seat>& seats = home.topics.groups.at(topic->groups.front().number).seats;
  return partition < seats.size() ? seats[partition] : Seat{};
}

}  // namespace muster::simulation
