// All that is logged, stored or sent: log entries, rows, snapshots' chunks, packed records, and the
// frames between peers. The input is read as each of them.

#include "actors/cluster/peer_protocol.hpp"
#include "runtime/model/packed_records.hpp"
#include "runtime/replication/replica/snapshots.hpp"
#include "runtime/shard/state.hpp"
#include "runtime/storage/memory.hpp"
#include "tests/fuzz/targets.hpp"

namespace muster::fuzz {
namespace {

using namespace runtime;

/// The first bytes may lack fields or pad their numbers, so it is the second that must be stable.
template <class T>
void encode_again(std::string_view input) {
  const auto value = decode<T>(input);
  if (!value) return;
  const std::string bytes = encode(*value);
  const auto again = decode<T>(bytes);
  require(again && encode(*again) == bytes, "what is decoded reads back");
  require(!decode<T>(bytes + '\0') && !decode<T>(bytes.substr(0, bytes.size() - 1)),
          "a byte too many or too few is refused");
}

template <class... Ts>
void encode_each_again(std::string_view input) {
  (encode_again<Ts>(input), ...);
}

void repack_records(std::string_view packed) {
  while (!packed.empty()) {
    const RecordView record = unpack_record(packed);
    std::string bytes;
    pack_record(bytes, record);
    std::string_view rest = bytes;
    const RecordView again = unpack_record(rest);
    require(rest.empty() && again.key == record.key && again.body == record.body &&
                again.wall == record.wall && again.is_event == record.is_event,
            "a record reads back");
  }
}

/// Sends a chunk's pairs as a whole snapshot. The bits of its term say which messages are lost.
void transfer(const SnapshotChunk& plan) {
  MemoryStateStore source;
  for (const auto& [key, value] : plan.pairs) source.put(key, value);
  source.commit();
  MemoryStateStore target;
  SnapshotReceiver receiver{target};
  if (plan.transfer != 1) receiver.receive(plan);  // Left over from another transfer.
  Instant now;
  SnapshotSender sender{source.open_snapshot(), 1, 1, {}, 1 + plan.number % 64, now};
  for (std::uint64_t losses = plan.term; true; losses >>= 2, now += std::chrono::seconds{1}) {
    const SnapshotChunk chunk = sender.take_chunk(now).value();
    if ((losses & 1) != 0) continue;
    if (receiver.receive(chunk)) break;
    if ((losses & 2) == 0) sender.acknowledged(receiver.ack(chunk), now);
  }
  target.install_staged(1);
  require(target.pairs() == source.pairs(), "a snapshot arrives whole");
}

std::size_t depth_of(const supervisors::TreeEntry& entry) {
  std::size_t below = 0;
  for (const auto& child : entry.children) below = std::max(below, depth_of(child));
  return below + 1;
}

/// The messages, framed again, and then the error if there is one.
std::string read_frames(std::string_view input, std::size_t piece) {
  actors::FrameReader reader;
  std::string found;
  while (!input.empty()) {
    reader.feed(take(input, piece));
    while (true) {
      auto next = reader.next();
      if (!next) return found + next.error().message;
      if (!*next) break;
      found += actors::frame(**next);
      reader.allow_large_frames();
    }
  }
  return found;
}

}  // namespace

void fuzz_encoding(std::string_view input) {
  encode_each_again<Entry, Command, std::vector<Command>, std::vector<Reply>, LogEntry, LogHead,
                    Configuration, Envelope, actors::PeerMessage>(input);
  encode_each_again<Header, Job, Queue, Session, Letter, Claim, Tenant, Task, StepRecord, MapItem,
                    ScheduleRecord, TopicRow, PartitionRow, GroupRow>(input);
  repack_records(input);
  const std::string stream = actors::preamble() + std::string{input};
  for (const std::string_view bytes : {input, std::string_view{stream}})
    require(read_frames(bytes, 3) == read_frames(bytes, SIZE_MAX), "splitting changes no frame");

  if (const auto envelope = decode<Envelope>(input)) {
    const auto* chunk = std::get_if<SnapshotChunk>(std::get_if<ToReplica>(&envelope->body));
    if (chunk != nullptr) transfer(*chunk);
  }
  if (const auto message = decode<actors::PeerMessage>(input)) {
    const auto* answer = std::get_if<actors::TreeAnswer>(&*message);
    require(answer == nullptr || !answer->tree || depth_of(*answer->tree) <= 64,
            "no message is deep enough to use up a stack");
  }
}

}  // namespace muster::fuzz
