#include "runtime/replication/replica/snapshots.hpp"

namespace muster::runtime {
namespace {

constexpr Millis repeat_chunk_after{500};
constexpr Millis give_up_after{10'000};

}  // namespace

SnapshotSender::SnapshotSender(std::unique_ptr<Snapshot> snapshot, Term term,
                               std::uint64_t transfer, Manifest manifest, std::size_t chunk_bytes,
                               Instant now)
    : snapshot_(std::move(snapshot)),
      chunk_bytes_(chunk_bytes),
      chunk_{term, transfer, 0, std::move(manifest), snapshot_->read(chunk_bytes)},
      progressed_(now),
      send_at_(now) {}

bool SnapshotSender::over(Instant now) const { return ended_ || now > progressed_ + give_up_after; }

void SnapshotSender::acknowledged(const SnapshotAck& ack, Instant now) {
  if (ack.transfer != chunk_.transfer) return;
  if (ack.next == 0) ended_ = true;
  if (ack.next != chunk_.number + 1) return;
  if (chunk_.pairs.empty()) ended_ = true;
  ++chunk_.number;
  chunk_.pairs = snapshot_->read(chunk_bytes_);
  progressed_ = send_at_ = now;
}

void SnapshotSender::underway(Instant now) {
  progressed_ = now;
  if (now < send_at_) send_at_ = now + time_to_answer();
}

std::optional<SnapshotChunk> SnapshotSender::take_chunk(Instant now) {
  if (now < send_at_) return std::nullopt;
  send_at_ = now + time_to_answer();
  return chunk_;
}

Micros SnapshotSender::time_to_answer() const {
  std::size_t bytes = 0;
  for (const KeyValue& pair : chunk_.pairs) bytes += pair.value.size();
  return repeat_chunk_after + time_to_handle(bytes);
}

bool SnapshotReceiver::receive(const SnapshotChunk& chunk) {
  if (chunk.transfer != transfer_ && chunk.number == 0) {
    store_.clear_staged();
    transfer_ = chunk.transfer;
    next_ = 0;
  }
  if (chunk.transfer != transfer_ || chunk.number != next_) return false;
  store_.stage(chunk.pairs);
  ++next_;
  return chunk.pairs.empty();
}

}  // namespace muster::runtime
