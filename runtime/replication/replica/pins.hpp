#pragma once

#include <map>
#include <memory>
#include <optional>

#include "runtime/replication/message.hpp"
#include "runtime/shard/state.hpp"

namespace muster::runtime {

/// The states that a leader keeps for backups, which backups.hpp explains. Each costs only a view
/// of the store and the latest piece that was read, however large the shard is.
class Pins {
 public:
  explicit Pins(State& state) : state_(state) {}

  /// Only between two entries. `BeginBackup` gets the index of the latest, as a `Count`.
  Reply answer(const BackupQuery& query, Instant now);
  Reply confirm(const ConfirmPin& confirm);
  void resume(BackupId id);

  /// While this holds, no entry may be applied.
  [[nodiscard]] bool paused() const;
  void expire(Instant now);
  [[nodiscard]] std::optional<Instant> deadline() const;

 private:
  struct Pin {
    std::unique_ptr<Snapshot> snapshot;
    LogIndex index = 0;
    std::uint64_t jobs = 0;
    std::optional<Instant> paused_until;
    Instant kept_until;
    bool in_time = false;  ///< Nothing was applied before every shard had been pinned.
    bool confirmed = false;
    std::uint64_t pieces_read = 0;
    BackupPiece latest;
  };

  Reply begin(BackupId id, Instant now);
  Reply read(const ReadBackup& read, Instant now);
  [[nodiscard]] Error lost() const;

  State& state_;
  std::map<BackupId, Pin> pins_;
};

}  // namespace muster::runtime
