#include "runtime/replication/replica/checkpoints.hpp"

#include "runtime/replication/actions.hpp"

namespace muster::runtime {
namespace {

/// A shard with little to do is flushed this long after a change. It would otherwise keep its
/// cache, and the space of all that is erased in it, for ever.
constexpr Millis tidy_after{5000};
/// It then makes a checkpoint after this fraction of the usual log.
constexpr std::size_t untidy_share = 8;
/// What applying an entry counts as beyond its size, so that runs of tiny ones are bounded too.
constexpr std::size_t apply_overhead = 512;
constexpr Millis checkpoint_poll{100};

}  // namespace

Manifest manifest_of(const Header& header) {
  Manifest manifest{header.applied_index, header.applied_term};
  if (header.applied_index > 0)
    manifest.configuration = decode_stored<Configuration>(header.configuration);
  return manifest;
}

std::size_t Checkpoints::applied(std::size_t bytes, Instant now) {
  unflushed_bytes_ += bytes;
  bytes_since_checkpoint_ += bytes + apply_overhead;
  if (!tidy_at_) tidy_at_ = now + tidy_after;
  return bytes + apply_overhead;
}

void Checkpoints::advance(State& state, Instant now) {
  const bool tidies = tidy_at_ && now >= *tidy_at_;
  const bool due =
      bytes_since_checkpoint_ >= options_.checkpoint_bytes / (tidies ? untidy_share : 1);
  if (tidies || due || cache_is_full(state)) flush(state);
  if (tidies) tidy(now);
  if (due) {
    store_.start_flush();
    bytes_since_checkpoint_ = 0;
    checkpoint_index_ = state.header.applied_index;
    cut_at_ = cut_at_.value_or(now + checkpoint_poll);
  }
  if (!cut_at_ || now < *cut_at_) return;
  const Manifest durable = manifest_of(state.durable_header());
  raft_.compact(durable, first_needed_entry());
  cut_at_ = now + checkpoint_poll;
  if (durable.index >= checkpoint_index_) cut_at_.reset();
}

void Checkpoints::flush(State& state) {
  state.flush();
  unflushed_bytes_ = 0;
}

void Checkpoints::start_empty() {
  unflushed_bytes_ = bytes_since_checkpoint_ = checkpoint_index_ = 0;
  cut_at_ = tidy_at_ = std::nullopt;
}

std::optional<Instant> Checkpoints::deadline() const {
  std::optional<Instant> earliest = tidy_at_;
  keep_earliest(earliest, cut_at_);
  return earliest;
}

void Checkpoints::tidy(Instant now) {
  const bool alone = log_.configuration().servers.size() <= 1;
  const std::size_t tail = alone ? 0 : options_.trailing_bytes;
  if (log_.head().first < log_.start_of_tail(tail + options_.checkpoint_bytes / untidy_share))
    cut_at_ = now;
  // What is kept for a server that is catching up is cut once it has.
  const bool held_back = first_needed_entry() < log_.start_of_tail(tail);
  tidy_at_ = held_back ? std::optional{now + tidy_after} : std::nullopt;
}

/// The first entry that another server may yet ask for.
LogIndex Checkpoints::first_needed_entry() const {
  const std::vector<Server>& servers = log_.configuration().servers;
  LogIndex first = log_.start_of_tail(servers.size() > 1 ? options_.trailing_bytes : 0);
  for (const Server& server : servers) {
    // One that is being sent a snapshot matches nothing, and so keeps all that will follow it.
    if (raft_.leading() && raft_.in_touch(server.id))
      first = std::min(first, raft_.match_index(server.id));
  }
  return std::max(first, log_.start_of_tail(options_.catch_up_bytes));
}

}  // namespace muster::runtime
