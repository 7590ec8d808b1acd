#pragma once

#include <deque>

#include "runtime/model/storage_fault.hpp"
#include "runtime/storage/memory.hpp"
#include "tests/runtime/simulation/plan.hpp"

namespace muster::simulation {

/// The one fault of a store that is the simulator's doing, and not a replica's.
struct WriteFailed : StorageFault {
  using StorageFault::StorageFault;
};

/// A store that keeps a hash of its pairs, so that two can be compared at any time.
class HashedState : public MemoryStateStore {
 public:
  using Changes = std::map<std::string, std::optional<std::string>, std::less<>>;

  void put(std::string_view key, std::string_view value) override;
  void erase(std::string_view key) override;
  void commit() override;
  void install_staged(std::uint64_t log_index) override;

  [[nodiscard]] std::uint64_t hash() const { return hash_; }
  [[nodiscard]] const Changes& last_commit() const { return last_commit_; }

 protected:
  Changes last_commit_;

 private:
  Changes uncommitted_;
  std::uint64_t hash_ = 0;
};

/// One shard's state on a disk. Its commits only outlive a crash for certain once a flush has
/// ended.
class StateDisk : public HashedState {
 public:
  explicit StateDisk(World& world) : world_(world) {}

  void commit() override;
  bool asks_to_wait() override;
  std::optional<std::string> get_durable(std::string_view key) override {
    return durable_.get(key);
  }
  void start_flush() override;
  void install_staged(std::uint64_t log_index) override;

  void crash();
  [[nodiscard]] const HashedState& durable() const { return durable_; }
  /// After a crash.
  void put_back(const HashedState& copy) { static_cast<HashedState&>(*this) = durable_ = copy; }

  bool fails_next_commit = false;
  /// Until then it asks to wait, and ends no flush.
  Micros behind_until{0};

 private:
  void flush_up_to(std::uint64_t commit);

  World& world_;
  HashedState durable_;
  std::deque<Changes> unflushed_;
  std::uint64_t commits_ = 0;
  bool has_asked_to_wait_ = false;
};

/// The logs of one node. Like the storage actor it syncs all the writes that have come at once.
class LogDisk {
 public:
  LogDisk(World& world, const Weather& weather) : world_(world), weather_(weather) {}

  /// It holds only what is synced.
  LogStore& store() { return store_; }
  void write(LogWrite write, std::function<void()> synced);
  [[nodiscard]] bool is_writing(ShardId shard) const;

  /// Any number of the first unsynced writes may have reached the disk.
  void crash();

  /// If set, the next sync fails and calls it.
  std::function<void()> on_next_sync;

 private:
  struct Pending {
    LogWrite write;
    std::function<void()> synced;
  };

  void start_sync();
  Pending store_next();

  World& world_;
  const Weather& weather_;
  MemoryLogStore store_;
  std::deque<Pending> pending_;
  std::uint64_t crashes_ = 0;
};

}  // namespace muster::simulation
