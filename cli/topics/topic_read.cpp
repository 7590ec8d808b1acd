// `muster topic read`.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <random>
#include <thread>

#include "cli/connect.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "protocol/operations/topics.hpp"

namespace muster::cli {
namespace {

using namespace std::chrono_literals;
using runtime::Offset;
using runtime::PartitionId;

constexpr std::uint64_t records_per_page = 1'000;
/// One connection can wait for only one partition, so several are asked in turn, this often.
constexpr auto follow_pause = 100ms;
constexpr auto longest_follow_outage = 60s;

std::string json_record(protocol::TopicRecord record) {
  return to_json([&record](ReplyVisitor& out) {
    out.record();
    out.field("partition", record.partition);
    out.field("offset", record.offset);
    out.text_or_null("key", record.key);
    out.field("time", record.time);
    out.payload("body", record.body);
  });
}

class TopicReader {
 public:
  explicit TopicReader(const TopicRead& read)
      : read_(read),
        client_(connect(read.client, {.outage = read.follow ? longest_follow_outage : 0s})),
        left_(read.count.value_or(UINT64_MAX)) {}

  void read_partitions() {
    std::vector<Cursor> cursors = locate();
    for (Cursor& cursor : cursors) {
      while (left_ > 0 && cursor.next < cursor.end && read_page(cursor, false)) continue;
    }
    while (read_.follow && left_ > 0) {
      // Until its first record, a topic may yet be given more partitions.
      const bool settled =
          std::ranges::any_of(cursors, [](const Cursor& cursor) { return cursor.next > 0; });
      if (!settled && !read_.partition) {
        for (std::size_t id = cursors.size(), count = partitions().size(); id < count; ++id)
          cursors.push_back({static_cast<PartitionId>(id)});
      }
      const bool waits = cursors.size() == 1 && (settled || read_.partition);
      bool found = false;
      for (Cursor& cursor : cursors) found |= left_ > 0 && read_page(cursor, waits);
      if (!found && !waits) std::this_thread::sleep_for(follow_pause);
    }
  }

  /// Commits what it has printed. Returns whether the group has missed nothing.
  bool read_as_member(const std::string& group) {
    partitions();  // A poll would make a topic of a misspelt name.
    const std::string member = fmt::format("cli-{}-{:x}", ::getpid(), std::random_device{}());
    const runtime::Millis wait = read_.follow ? client::Wait::slice : 0s;
    bool complete = true;
    while (left_ > 0) {
      const runtime::PollGroup poll{{read_.topic, group, member, 10s}, {}, page_size(), wait};
      auto polled = client_.try_call(protocol::poll_group, {poll, /*rewind=*/true}, {wait});
      if (!polled && polled.error().code == runtime::ErrorCode::out_of_range) {
        complain(client::describe(polled.error()));
        complete = false;
        continue;
      }
      const runtime::Records records = client::accepted(std::move(polled));
      if (records.runs.empty() && !read_.follow) break;
      for (const auto& [partition, next] : show(records)) {
        auto done = client_.try_call(
            protocol::commit_offset,
            {read_.topic, group, member, records.progress.generation, partition, next});
        // STALE says that the partition has gone to another member.
        if (!done && done.error().code != runtime::ErrorCode::stale)
          throw Failure{client::describe(done.error())};
      }
    }
    client_.call(protocol::leave_group, {read_.topic, group, member});
    return complete;
  }

 private:
  struct Cursor {
    PartitionId partition = 0;
    runtime::Start start;
    Offset next = 0;  ///< After the last record that has been printed or passed over.
    Offset end = 0;   ///< As it was when reading began.

    void move_to(Offset offset) {
      start = {.offset = offset};
      next = offset;
    }
  };

  std::vector<runtime::PartitionInfo> partitions() {
    auto report = client_.call(protocol::get_topic, {read_.topic});
    if (report) return std::move(report->topic.partitions);
    if (read_.follow) return {runtime::PartitionInfo{}};
    throw Failure{"there is no topic '" + runtime::printable(read_.topic) + "'"};
  }

  std::vector<Cursor> locate() {
    const std::vector<runtime::PartitionInfo> all = partitions();
    if (read_.partition >= all.size()) {
      throw Failure{fmt::format("topic '{}' has {}, numbered from 0",
                                runtime::printable(read_.topic),
                                runtime::counted(all.size(), "partition", "partitions"))};
    }
    std::vector<Cursor> cursors;
    for (const runtime::PartitionInfo& each : all) {
      if (read_.partition && *read_.partition != each.partition) continue;
      cursors.push_back({each.partition, read_.from, 0, each.end});
      if (read_.from.at == runtime::Start::At::latest) cursors.back().move_to(each.end);
    }
    return cursors;
  }

  /// Returns whether there were any records.
  bool read_page(Cursor& cursor, bool waits) {
    const runtime::Millis wait = waits ? client::Wait::slice : 0s;
    const auto reached = show(
        client_.call(protocol::read_records,
                     {read_.topic, cursor.partition, cursor.start, page_size(), wait}, {wait}));
    if (!reached.empty()) cursor.move_to(reached.begin()->second);
    return !reached.empty();
  }

  [[nodiscard]] std::uint32_t page_size() const {
    return static_cast<std::uint32_t>(std::min(left_, records_per_page));
  }

  /// Prints records. Returns, by partition, the offset after its last.
  std::map<PartitionId, Offset> show(const runtime::Records& records) {
    std::map<PartitionId, Offset> reached;
    const bool terminal = output_is_terminal();
    std::string lines;
    protocol::each_record(records, [&](const protocol::TopicRecord& record) {
      lines += read_.client.json ? json_record(record)
               : terminal        ? printable_lines(record.body)
                                 : record.body;
      if (read_.client.json || !record.body.ends_with('\n')) lines += '\n';
      reached[record.partition] = record.offset + 1;
      if (left_ > 0) --left_;
    });
    print(lines);
    return reached;
  }

  const TopicRead& read_;
  client::Client client_;
  std::uint64_t left_;
};

}  // namespace

int run(const TopicRead& read) {
  TopicReader reader{read};
  if (read.group) return reader.read_as_member(*read.group) ? exit_success : exit_failure;
  reader.read_partitions();
  return exit_success;
}

}  // namespace muster::cli
