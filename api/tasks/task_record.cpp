#include "api/tasks/task_record.hpp"

#include <algorithm>

#include "api/tasks/errors.hpp"

namespace muster::detail {

using runtime::StepEntry;

namespace {

/// A checkpoint is a step whose value may be replaced, so either can become the other.
std::string describe_kind(StepEntry::Kind kind) {
  using Kind = StepEntry::Kind;
  if (kind == Kind::checkpoint) kind = Kind::step;
  return (kind == Kind::await || kind == Kind::undo ? "an " : "a ") + std::string{name(kind)};
}

std::size_t bytes_of(const StepEntry& entry) {
  std::size_t bytes = entry.name.size() + (entry.value ? entry.value->size() : 0);
  for (const runtime::ChildOutcome& each : entry.children) bytes += each.text.size();
  return bytes;
}

}  // namespace

bool is_answer(const StepEntry& entry) {
  return entry.state != StepEntry::State::open && entry.state != StepEntry::State::retrying;
}

std::string TaskRecord::key(std::string_view name, StepEntry::Kind kind) {
  return std::string(1, kind == StepEntry::Kind::undo ? 'u' : 's').append(name);
}

std::optional<std::string> TaskRecord::conflict(const StepEntry& entry, StepEntry::Kind kind) {
  const std::string recorded = describe_kind(entry.kind);
  const std::string wanted = describe_kind(kind);
  if (recorded == wanted) return std::nullopt;
  return in_quotes(entry.name) + " is recorded as " + recorded + ", not as " + wanted;
}

void TaskRecord::load(StepEntry entry) {
  // An undo goes in before its step's action, so it does not show that the step was passed.
  if (is_answer(entry) && entry.kind != StepEntry::Kind::undo && entry.name != version_step) {
    loaded_order_ = std::max(loaded_order_, entry.order);
  }
  bytes_ += sizeof entry + bytes_of(entry);
  std::string its_key = key(entry.name, entry.kind);
  entries_.emplace(std::move(its_key), std::move(entry));
}

void TaskRecord::release(const std::string& key) {
  if (claimed_.erase(key) > 0) released_.insert(key);
}

std::optional<StepEntry> TaskRecord::take(const std::string& key) {
  auto node = entries_.extract(key);
  if (!node) return std::nullopt;
  bytes_ -= sizeof(StepEntry) + bytes_of(node.mapped());
  return std::move(node.mapped());
}

bool TaskRecord::needs_lookup(const std::string& key) {
  return released_.erase(key) > 0 || absent_;
}

void TaskRecord::note_delivered(const StepEntry& entry) {
  delivered_order_ = std::max(delivered_order_, entry.order);
  bytes_ += bytes_of(entry);
}

}  // namespace muster::detail
