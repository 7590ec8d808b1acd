#include "tests/runtime/simulation/disk.hpp"

namespace muster::simulation {
namespace {

std::uint64_t hash_of(std::string_view key, std::string_view value) {
  const std::hash<std::string_view> hash;
  return Random{hash(key)}.next() * (hash(value) | 1);
}

}  // namespace

void HashedState::put(std::string_view key, std::string_view value) {
  uncommitted_[std::string{key}] = value;
}

void HashedState::erase(std::string_view key) { uncommitted_[std::string{key}].reset(); }

void HashedState::commit() {
  last_commit_ = std::exchange(uncommitted_, {});
  for (const auto& [key, value] : last_commit_) {
    if (const auto old = pairs().find(key); old != pairs().end())
      hash_ -= hash_of(key, old->second);
    if (value) hash_ += hash_of(key, *value);
    value ? MemoryStateStore::put(key, *value) : MemoryStateStore::erase(key);
  }
  MemoryStateStore::commit();
}

void HashedState::install_staged(std::uint64_t log_index) {
  MemoryStateStore::install_staged(log_index);
  hash_ = 0;
  for (const auto& [key, value] : pairs()) hash_ += hash_of(key, value);
}

void StateDisk::commit() {
  if (std::exchange(fails_next_commit, false)) throw WriteFailed{"the state cannot be written"};
  HashedState::commit();
  unflushed_.push_back(std::move(last_commit_));
  ++commits_;
}

bool StateDisk::asks_to_wait() {
  const bool behind = world_.now() < behind_until;
  if (behind && !has_asked_to_wait_) world_.saw(Sight::store_behind);
  return has_asked_to_wait_ = behind;
}

void StateDisk::start_flush() {
  world_.saw(Sight::checkpoint);
  const Micros wait = std::max(behind_until - world_.now(), Micros{0}) + world_.between(1ms, 400ms);
  world_.after(wait, [this, commit = commits_] { flush_up_to(commit); });
}

void StateDisk::install_staged(std::uint64_t log_index) {
  world_.saw(Sight::snapshot_installed);
  HashedState::install_staged(log_index);
  unflushed_.clear();
  durable_ = static_cast<const HashedState&>(*this);
}

void StateDisk::crash() {
  if (world_.one_in(2)) flush_up_to(commits_ - world_.below(unflushed_.size() + 1));
  if (!unflushed_.empty()) world_.saw(Sight::state_lost);
  unflushed_.clear();
  static_cast<HashedState&>(*this) = durable_;
}

void StateDisk::flush_up_to(std::uint64_t commit) {
  for (; commits_ - unflushed_.size() < commit; unflushed_.pop_front()) {
    for (const auto& [key, value] : unflushed_.front())
      value ? durable_.put(key, *value) : durable_.erase(key);
  }
  durable_.commit();
}

void LogDisk::write(LogWrite write, std::function<void()> synced) {
  pending_.push_back({std::move(write), std::move(synced)});
  if (pending_.size() == 1) start_sync();
}

bool LogDisk::is_writing(ShardId shard) const {
  return std::ranges::any_of(pending_,
                             [&](const Pending& each) { return each.write.shard == shard; });
}

void LogDisk::crash() {
  ++crashes_;
  for (auto kept = world_.below(pending_.size() + 1); kept > 0; --kept) store_next();
  if (!pending_.empty()) world_.saw(Sight::write_lost);
  pending_.clear();
}

void LogDisk::start_sync() {
  const Micros longest = world_.one_in(weather_.slow_sync) ? world_.pick<Micros>({100ms, 2s}) : 5ms;
  world_.after(world_.between(200us, longest), [this, crashes = crashes_, count = pending_.size()] {
    if (crashes != crashes_) return;
    if (const auto fail = std::exchange(on_next_sync, {})) return fail();
    for (std::size_t i = 0; i < count; ++i) store_next().synced();
    if (!pending_.empty()) start_sync();
  });
}

LogDisk::Pending LogDisk::store_next() {
  Pending next = std::move(pending_.front());
  pending_.pop_front();
  const LogWrite& write = next.write;
  if (write.cut) world_.saw(Sight::log_cut);
  if (write.head.last - write.entries.size() < store_.head(write.shard).last)
    world_.saw(Sight::log_overwritten);
  store_.write({write});
  return next;
}

}  // namespace muster::simulation
