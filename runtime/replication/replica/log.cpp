#include "runtime/replication/replica/log.hpp"

#include <algorithm>

#include "runtime/shard/table.hpp"

namespace muster::runtime {
namespace {

/// What an entry costs beyond its data, so that a run of tiny ones is bounded too.
constexpr std::uint64_t entry_overhead = 256;
/// Applied entries that stay in memory, for followers that are a little behind.
constexpr std::uint64_t cached_bytes = 4 << 20;
/// A follower syncs entries as fast as they come, and may be slower to apply them.
constexpr std::uint64_t unapplied_bytes = 24 << 20;

}  // namespace

Log::Log(LogStore& store, ShardId shard, const Manifest& applied, bool installed)
    : store_(store),
      shard_(shard),
      head_(store.head(shard)),
      configurations_{applied.configuration},
      first_cached_(head_.last + 1),
      durable_(head_.last),
      written_(head_.last) {
  const bool reaches_state = head_.first <= applied.index + 1 && applied.index <= head_.last;
  if (reaches_state &&
      (applied.index < head_.first || store.read(shard, applied.index)->term == applied.term)) {
    for (LogIndex index = head_.first; index <= head_.last; ++index) {
      push(store.read(shard, index), index);
      slots_.back().cached.reset();
    }
  } else if (installed && (head_.first <= applied.index || applied.index == 0)) {
    restart_after(applied);  // A crash came between installing a snapshot and dropping the old log.
  } else {
    throw Damage{"shard " + std::to_string(shard) + " is damaged: its state is at entry " +
                 std::to_string(applied.index) + ", but its log holds entries " +
                 std::to_string(head_.first) + " to " + std::to_string(head_.last)};
  }
}

const Configuration& Log::previous_configuration() const {
  return configurations_.size() > 1 ? configurations_.end()[-2] : configurations_.back();
}

SharedEntry Log::at(LogIndex index) const {
  const SharedEntry& cached = slot(index).cached;
  return cached ? cached : store_.read(shard_, index);
}

LogIndex Log::start_of_tail(std::uint64_t bytes) const {
  const auto start = std::partition_point(slots_.begin(), slots_.end(), [&](const Slot& slot) {
    return end_offset_ - slot.offset > bytes;
  });
  return head_.first + (start - slots_.begin());
}

std::uint64_t Log::bytes_between(LogIndex previous, LogIndex last) const {
  const auto end_of = [this](LogIndex index) {
    const LogIndex next = std::max(index + 1, head_.first);
    return next > head_.last ? end_offset_ : slot(next).offset;
  };
  return end_of(last) - end_of(previous);
}

void Log::promise(Term term, NodeId voted_for) {
  if (term == head_.term && voted_for == head_.voted_for) return;
  head_.term = term;
  head_.voted_for = voted_for;
  changed_ = true;
  promise_serial_ = next_serial_;
}

void Log::append(LogIndex index, std::span<const SharedEntry> entries) {
  if (index <= head_.last) truncate(index);
  for (const SharedEntry& entry : entries) push(entry, ++head_.last);
  changed_ = true;
}

void Log::cut(LogIndex index) {
  if (index <= head_.first) return;
  slots_.erase(slots_.begin(), slots_.begin() + static_cast<std::ptrdiff_t>(index - head_.first));
  head_.first = index;
  first_cached_ = std::max(first_cached_, index);
  while (configurations_.size() > 2 && configurations_[1].index < index)
    configurations_.pop_front();
  changed_ = cut_ = true;
}

void Log::restart_after(const Manifest& snapshot) {
  if (snapshot.term > head_.term) promise(snapshot.term, 0);
  slots_.clear();
  unsynced_.clear();
  configurations_ = {snapshot.configuration};
  head_.last = durable_ = written_ = snapshot.index;
  head_.first = first_cached_ = snapshot.index + 1;
  changed_ = cut_ = true;
  promise_serial_ = next_serial_;
}

void Log::release(LogIndex applied) {
  const std::uint64_t keep = configuration().servers.size() > 1 ? cached_bytes : 0;
  for (; first_cached_ <= std::max(applied, durable_); ++first_cached_) {
    const std::uint64_t cached = end_offset_ - slot(first_cached_).offset;
    if (cached <= (first_cached_ <= applied ? keep : unapplied_bytes)) break;
    slots_[first_cached_ - head_.first].cached.reset();
  }
}

std::optional<LogWrite> Log::take_write() {
  if (!std::exchange(changed_, false)) return std::nullopt;
  LogWrite write{
      .shard = shard_, .serial = next_serial_++, .head = head_, .cut = std::exchange(cut_, false)};
  while (written_ < head_.last) write.entries.push_back(at(++written_));
  unsynced_.push_back({write.serial, head_.last});
  return write;
}

void Log::synced(std::uint64_t serial) {
  synced_serial_ = serial;
  for (; !unsynced_.empty() && unsynced_.front().serial <= serial; unsynced_.pop_front()) {
    durable_ = std::max(durable_, unsynced_.front().last);
  }
}

void Log::push(const SharedEntry& entry, LogIndex index) {
  slots_.push_back({entry->term, entry->kind, end_offset_, entry});
  end_offset_ += entry->data.size() + entry_overhead;
  if (entry->kind == LogEntry::Kind::configuration && index > configuration().index) {
    configurations_.push_back({decode_stored<std::vector<Server>>(entry->data), index});
  }
}

void Log::truncate(LogIndex index) {
  end_offset_ = slot(index).offset;
  slots_.resize(index - head_.first);
  head_.last = index - 1;
  while (configurations_.size() > 1 && configuration().index >= index) configurations_.pop_back();
  first_cached_ = std::min(first_cached_, index);
  // A write under way must not vouch for the entries that replace its own.
  for (Unsynced& write : unsynced_) write.last = std::min(write.last, head_.last);
  durable_ = std::min(durable_, head_.last);
  written_ = std::min(written_, head_.last);
}

}  // namespace muster::runtime
