#include "runtime/replication/replica/pins.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/model/overloaded.hpp"
#include "runtime/replication/actions.hpp"

namespace muster::runtime {
namespace {

/// No longer than an election, and well within a router's `answer_timeout`.
constexpr Millis longest_pause{2000};
/// A pin keeps files on the disk that the store has no other use for.
constexpr Millis unread_pin_life{60'000};
constexpr std::size_t max_pins = 4;
constexpr std::size_t piece_bytes = 1 << 20;

}  // namespace

Reply Pins::answer(const BackupQuery& query, Instant now) {
  const Overloaded act{[&](const BeginBackup& each) { return begin(each.id, now); },
                       [&](const ReadBackup& each) { return read(each, now); },
                       [&](const EndBackup& each) {
                         pins_.erase(each.id);
                         return Reply{Done{}};
                       }};
  return std::visit(act, query);
}

Reply Pins::begin(BackupId id, Instant now) {
  if (const auto known = pins_.find(id); known != pins_.end()) return Count{known->second.index};
  if (pins_.size() >= max_pins) {
    return Error{
        ErrorCode::too_big,
        std::to_string(max_pins) +
            " backups are under way, which is the limit. One that was cut off counts for " +
            format_duration(unread_pin_life)};
  }
  const Header& header = state_.header;
  const auto& counts = header.counts.jobs;
  pins_[id] = {.snapshot = state_.snapshot(),
               .index = header.applied_index,
               .jobs = std::accumulate(counts.begin(), counts.end(), std::uint64_t{0}),
               .paused_until = now + longest_pause,
               .kept_until = now + unread_pin_life};
  return Count{header.applied_index};
}

void Pins::resume(BackupId id) {
  const auto found = pins_.find(id);
  if (found == pins_.end()) return;
  Pin& pin = found->second;
  pin.in_time |= pin.index == state_.header.applied_index;
  pin.paused_until.reset();
}

Reply Pins::confirm(const ConfirmPin& confirm) {
  resume(confirm.id);  // It may have overtaken that message.
  const auto found = pins_.find(confirm.id);
  // A repeat of the request to pin may have reached a later leader, at a later moment.
  if (found == pins_.end() || found->second.index != confirm.index) return lost();
  Pin& pin = found->second;
  if (!pin.in_time) {
    return Error{ErrorCode::unavailable, "the shards did not all pause within " +
                                             format_duration(longest_pause) + " of each other"};
  }
  pin.confirmed = true;
  return Count{pin.jobs};
}

Reply Pins::read(const ReadBackup& read, Instant now) {
  const auto found = pins_.find(read.id);
  if (found == pins_.end() || !found->second.confirmed) return lost();
  Pin& pin = found->second;
  pin.kept_until = now + unread_pin_life;
  if (read.piece == pin.pieces_read) {
    const std::vector<KeyValue> pairs = pin.snapshot->read(piece_bytes);
    const auto jobs = std::ranges::count_if(pairs, State::is_job_key, &KeyValue::key);
    pin.latest = {pairs.empty() ? "" : encode(pairs), static_cast<std::uint64_t>(jobs)};
    ++pin.pieces_read;
  } else if (pin.pieces_read == 0 || read.piece != pin.pieces_read - 1) {
    return Error{ErrorCode::invalid, "the next piece is " + std::to_string(pin.pieces_read)};
  }
  return pin.latest;
}

bool Pins::paused() const {
  return std::ranges::any_of(pins_,
                             [](const auto& slot) { return slot.second.paused_until.has_value(); });
}

void Pins::expire(Instant now) {
  std::erase_if(pins_, [now](const auto& slot) { return slot.second.kept_until <= now; });
  for (auto& [id, pin] : pins_) {
    if (pin.paused_until <= now) pin.paused_until.reset();
  }
}

std::optional<Instant> Pins::deadline() const {
  std::optional<Instant> earliest;
  for (const auto& [id, pin] : pins_)
    keep_earliest(earliest, pin.paused_until.value_or(pin.kept_until));
  return earliest;
}

Error Pins::lost() const {
  return {ErrorCode::unavailable, "shard " + std::to_string(state_.shard) +
                                      " does not have this backup: its leader has changed, or it "
                                      "was not read for " +
                                      format_duration(unread_pin_life)};
}

}  // namespace muster::runtime
