#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "actors/pool/options.hpp"
#include "runtime/model/resources.hpp"

namespace muster::actors {

/// What the slots of one pool agree on: who may fetch, with which offers, and how many of them
/// there should be. Each slot reports its state and gets its instructions, and is woken when those
/// change. Thread-safe; no function that it is given may block or call it back.
class Coordinator : public std::enable_shared_from_this<Coordinator> {
 public:
  struct SlotState {
    bool wants_job = false;  ///< It would send a fetch now.
    bool fetching = false;
    bool busy = false;  ///< It has a job, or owes an outcome.
    /// A crash of the process now could cost an attempt to a job whose handler is not running: one
    /// that is being fetched, or whose outcome is not yet stored.
    bool exposed = false;
    bool waits_to_run_apart = false;
  };

  struct Instructions {
    std::optional<runtime::Offers> fetch;  ///< If set, the slot must now fetch, with these.
    bool stop_fetching = false;
    bool run_apart = false;
  };

 private:
  struct Entry {
    std::uint32_t number = 0;
    std::function<void()> wake;
    SlotState state;
    runtime::Resources offered;  ///< By its fetch.
    bool woken = false;
    bool dismissed = false;
  };

 public:
  /// One life of one slot's lease.
  using Handle = std::list<Entry>::iterator;

  explicit Coordinator(const PoolOptions& options);

  // For slots.

  [[nodiscard]] Handle join(std::uint32_t number, std::function<void()> wake);
  void leave(Handle slot);
  [[nodiscard]] Instructions report(Handle slot, SlotState state);

  /// Takes a job's needs out of the offers, until the last copy of the result is dropped.
  [[nodiscard]] std::shared_ptr<const void> reserve(const runtime::Resources& needs);

  /// For a job that must run alone. No slot fetches until `end_apart`.
  /// False if another slot has done so.
  [[nodiscard]] bool begin_apart(Handle slot);
  void end_apart(Handle slot);

  /// No slot fetches again.
  void close();
  /// How many slots have a job.
  [[nodiscard]] std::uint32_t busy() const;

  // For the scaler.

  /// `wake` is called when `size` has changed, or `dismiss` may have another answer.
  void watch(std::function<void()> wake);
  /// The slots numbered below this are wanted: one more than were lately busy at once, so that a
  /// backlog always finds a slot that fetches.
  [[nodiscard]] std::uint32_t size() const;
  /// Lets go of the slots that were not needed since the last review.
  void review();
  /// True if the slot is unwanted and has no job. It then takes none, whatever the size becomes.
  [[nodiscard]] bool dismiss(std::uint32_t number);

 private:
  void record(Entry& entry, SlotState state);
  [[nodiscard]] bool may_fetch(const Entry& entry) const;
  [[nodiscard]] Instructions instructions_for(const Entry& entry) const;
  void resize();
  void give_back(std::list<runtime::Resources>::iterator share);
  /// Wakes the slots that have instructions to act on.
  void wake_slots();

  const std::uint32_t least_;
  const std::uint32_t most_;
  const runtime::Resources capacity_;

  mutable std::mutex mutex_;
  std::list<Entry> entries_;
  std::uint32_t fetching_ = 0;
  std::uint32_t busy_ = 0;
  std::uint32_t exposed_ = 0;
  const Entry* apart_ = nullptr;
  bool closed_ = false;

  std::list<runtime::Resources> shares_;
  runtime::Resources free_;

  std::uint32_t size_;
  std::uint32_t most_busy_ = 0;  ///< Since the last review.
  std::function<void()> wake_scaler_ = [] {};
};

}  // namespace muster::actors
