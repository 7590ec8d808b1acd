// What nodes of earlier versions said to each other is still understood. See docs/upgrades.md.

#include <gmock/gmock.h>

#include <filesystem>

#include "actors/cluster/peer_protocol.hpp"
#include "runtime/replication/replica/replica.hpp"
#include "runtime/shard/queries.hpp"
#include "runtime/storage/folder/durable_file.hpp"
#include "runtime/storage/memory.hpp"

namespace muster::actors {
namespace {

using namespace runtime;
using std::filesystem::path;

std::set<path> entries_of(const path& folder) {
  return {std::filesystem::directory_iterator{folder}, std::filesystem::directory_iterator{}};
}

/// Also checks that it would be written in the same way.
template <class T>
T read_exactly(const std::string& bytes) {
  T value = decode<T>(bytes).value();
  EXPECT_TRUE(encode(value) == bytes) << "a new field must be a `Since`";
  return value;
}

class Conversation : public testing::TestWithParam<path> {
 protected:
  /// The envelopes that one node sent, each connection's in their order.
  static std::vector<Envelope> said_by(const std::string& node) {
    std::vector<Envelope> envelopes;
    for (const path& file : entries_of(GetParam())) {
      if (!file.filename().string().starts_with(node)) continue;
      const std::string bytes = read_file(file);
      FrameReader reader;
      reader.allow_large_frames();
      reader.feed(bytes);
      PieceReceiver pieces;
      std::string again = bytes.substr(0, preamble().size());
      for (auto message = reader.next(); message && *message; message = reader.next()) {
        again += frame(**message);
        if (auto* envelope = std::get_if<Envelope>(&**message)) envelopes.push_back(*envelope);
        if (auto* piece = std::get_if<Piece>(&**message)) {
          auto whole = assemble(pieces, std::move(*piece));
          EXPECT_TRUE(whole) << file;
          if (whole && *whole) envelopes.push_back(**whole);
        }
      }
      // A newcomer's question ends with a line end.
      EXPECT_TRUE(bytes == again || bytes == again + "\r\n")
          << file << " is not read as it was written; a new field must be a `Since`";
    }
    return envelopes;
  }
};

TEST_P(Conversation, HoldsTheJobsThatWereAddedAndTheirAnswers) {
  std::set<std::string> bodies;
  for (Envelope& envelope : said_by("founder")) {
    const auto* request = std::get_if<Request>(std::get_if<ToReplica>(&envelope.body));
    if (request == nullptr || request->batch.commands.empty()) continue;
    for (const Command& command : read_exactly<std::vector<Command>>(request->batch.commands)) {
      if (const auto* add = std::get_if<Add>(&command)) bodies.insert(add->job.body);
    }
  }
  EXPECT_THAT(bodies, testing::IsSupersetOf({"dead body", "running body", "logged body"}));

  std::set<std::string> granted;
  for (Envelope& envelope : said_by("joiner")) {
    const auto* response = std::get_if<Response>(std::get_if<ToRouter>(&envelope.body));
    for (std::size_t i = 0; response != nullptr && i < response->replies.size(); ++i) {
      const auto* leased = std::get_if<Leased>(&response->replies[i]);
      if (leased != nullptr && !leased->grants.empty()) granted.insert(leased->grants[0].body);
    }
  }
  EXPECT_THAT(granted, testing::IsSupersetOf({"dead body", "running body"}));
}

TEST_P(Conversation, BringsANewReplicaUpToDate) {
  MemoryStorage storage{2};
  std::shared_ptr<StateStore> store;
  std::optional<Replica> replica;
  ShardId shard = 0;
  for (Envelope& envelope : said_by("founder")) {
    auto* raft = std::get_if<RaftMessage>(std::get_if<ToReplica>(&envelope.body));
    const auto* append = std::get_if<Append>(raft);
    if (append == nullptr) continue;
    for (const SharedEntry& entry : append->entries) {
      if (entry->kind == LogEntry::Kind::commands) read_exactly<Entry>(entry->data);
    }
    if (!replica) {
      store = storage.open_state(shard = envelope.shard);
      replica.emplace(ReplicaOptions{.raft = {envelope.to, 1}, .shard = shard, .shards = 2},
                      storage.logs(), *store, Now{});
    }
    replica->receive(envelope.from, std::move(*raft), {});
    if (const auto write = replica->take_actions().write) {
      storage.logs().write({*write});
      replica->synced(write->serial, false, {});
    }
    replica->apply({});
  }
  replica.value().flush();

  State state{*store, shard, 2};
  const auto jobs = std::get<JobPage>(answer(state, state.header.time, ScanJobs{})).jobs;
  ASSERT_EQ(jobs.size(), 1);
  EXPECT_EQ(std::get<JobInfo>(answer(state, state.header.time, ShowJob{jobs[0].id})).body,
            "before the join");
}

INSTANTIATE_TEST_SUITE_P(Fixtures, Conversation, testing::ValuesIn(entries_of(MUSTER_FIXTURES)));

}  // namespace
}  // namespace muster::actors
