#pragma once

// A replica that is too far behind for the log gets the leader's state instead, one chunk at a time
// and each against an acknowledgement, so that neither side holds more than a chunk in memory.

#include <cstdint>
#include <memory>
#include <optional>

#include "runtime/model/time.hpp"
#include "runtime/replication/message.hpp"

namespace muster::runtime {

class SnapshotSender {
 public:
  SnapshotSender(std::unique_ptr<Snapshot> snapshot, Term term, std::uint64_t transfer,
                 Manifest manifest, std::size_t chunk_bytes, Instant now);

  [[nodiscard]] LogIndex index() const { return chunk_.manifest.index; }
  /// It has arrived whole, or the receiver has gone silent or lost what it had.
  [[nodiscard]] bool over(Instant now) const;

  void acknowledged(const SnapshotAck& ack, Instant now);
  /// The chunk is still crossing the link.
  void underway(Instant now);
  /// The next chunk, or the last one again if it seems lost.
  std::optional<SnapshotChunk> take_chunk(Instant now);

 private:
  [[nodiscard]] Micros time_to_answer() const;

  std::unique_ptr<Snapshot> snapshot_;
  std::size_t chunk_bytes_;
  SnapshotChunk chunk_;
  Instant progressed_;
  Instant send_at_;
  bool ended_ = false;
};

class SnapshotReceiver {
 public:
  explicit SnapshotReceiver(StateStore& store) : store_(store) {}

  /// Stages the chunk if it is the next one. Returns whether that has completed the snapshot.
  bool receive(const SnapshotChunk& chunk);
  [[nodiscard]] bool has_begun() const { return transfer_ != 0; }
  void abandon() {
    store_.clear_staged();
    transfer_ = next_ = 0;
  }
  [[nodiscard]] SnapshotAck ack(const SnapshotChunk& chunk) const {
    return {chunk.transfer, chunk.transfer == transfer_ ? next_ : 0};
  }

 private:
  StateStore& store_;
  std::uint64_t transfer_ = 0;
  std::uint64_t next_ = 0;
};

}  // namespace muster::runtime
