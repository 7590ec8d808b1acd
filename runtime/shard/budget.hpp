// What one entry may do beyond handling its own bytes.
//
// A tick is a few bytes of log, and a command hardly more, yet either can touch a thousand rows of
// 16 MiB. So rules *charge* what they read, copy and compare, and ask a budget before they go on.
// What it does not allow is left to a later entry. Charges follow from the rows alone, and never
// from what is cached, so every replica stops at the same place.
#pragma once

#include "runtime/shard/state.hpp"

namespace muster::runtime {

/// A kind of work may start while less than this is charged, in 16ths of `State::budget_bytes`.
/// Work that a client waits for has more than background work, which so cannot crowd it out.
enum class Share : std::uint8_t { small = 1, background = 16, leases = 64, answers = 128 };

/// Counts the charges from when it is made. It can be overdrawn by the last step that it allows,
/// so a row of any size gets its turn.
class Budget {
 public:
  explicit Budget(const State& state) : state_(&state), start_(state.work) {}

  [[nodiscard]] bool allows(Share share) const {
    return state_->header.level < 3 ||
           (state_->work - start_) * 16 < state_->budget_bytes * static_cast<std::size_t>(share);
  }

 private:
  const State* state_;
  std::uint64_t start_;
};

// The size of those fields of a row that a client can make large.
std::size_t bulk_of(const Job& job);
std::size_t bulk_of(const StepRecord& step);
std::size_t bulk_of(const MapItem& item);
std::size_t bulk_of(const Queue& queue);
std::size_t bulk_of(const Actor& actor);

/// For bytes that have been read or copied, and so also count towards the next flush.
inline void charge(State& state, std::size_t bytes) {
  state.work += bytes;
  state.copied_bytes += bytes;
}

/// For going through items that are in memory anyway. Each takes as long as copying some bytes.
inline void charge_comparisons(State& state, std::size_t items) { state.work += items * 64; }

/// Charges for a row that has been read, and returns it.
template <class Row>
Row& charged(State& state, Row& row) {
  charge(state, bulk_of(row));
  return row;
}

}  // namespace muster::runtime
