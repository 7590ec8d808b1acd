#include "runtime/shard/state.hpp"

#include <tuple>

#include "runtime/model/encoder.hpp"
#include "runtime/shard/budget.hpp"

namespace muster::runtime {

MUSTER_ENCODE(Header);
MUSTER_ENCODE(Job);
MUSTER_ENCODE(Queue);
MUSTER_ENCODE(Session);
MUSTER_ENCODE(Claim);
MUSTER_ENCODE(Tenant);
MUSTER_ENCODE(Task);
MUSTER_ENCODE(StepRecord);
MUSTER_ENCODE(StepNumber);
MUSTER_ENCODE(MapItem);
MUSTER_ENCODE(ScheduleRecord);
MUSTER_ENCODE(Backfill);
MUSTER_ENCODE(Actor);
MUSTER_ENCODE(ActorTimer);
MUSTER_ENCODE(WorkerRow);
MUSTER_ENCODE(TopicRow);
MUSTER_ENCODE(PartitionRow);
MUSTER_ENCODE(GroupRow);

namespace {

constexpr std::string_view header_key = "h";
/// The cache counts the rows that it keeps, and a message's attributes can make one a megabyte.
constexpr std::size_t largest_kept_job = 4 << 10;

Header read_header(const std::optional<std::string>& bytes) {
  return bytes ? decode_stored<Header>(*bytes) : Header{};
}

/// In the order of their tags, which leaves the store little to sort.
auto tables_of(auto& state) {
  auto& topics = state.topics;
  return std::tie(state.actors, state.schedules, topics.dedup_names, state.schedule_numbers,
                  topics.groups, state.held_letters, state.actor_timers, topics.dedup_keys,
                  state.workers, state.workers_by_name, topics.numbers, topics.partitions,
                  topics.segments, topics.rows, topics.awaited_letters, state.tasks, state.blobs,
                  state.sessions, state.map_items, state.tenants, state.tenant_numbers,
                  state.stream_items, state.jobs, state.claims, state.waiting, state.step_numbers,
                  state.queue_numbers, state.outbox, state.steps, state.queues, state.blob_shares,
                  state.by_status, state.timers, state.sessions_by_use, state.enclosures,
                  state.live_queues, state.backfills, state.by_label, state.reserved);
}

}  // namespace

State::State(StateStore& store, ShardId shard, ShardId shards, std::size_t budget_bytes)
    : store(store),
      shard(shard),
      shards(shards),
      budget_bytes(budget_bytes),
      header(read_header(store.get(header_key))) {
  header.letters.resize(shards);
}

bool State::is_small_and_unfinished(const Job& job) {
  return !is_finished(job.status) && bulk_of(job) <= largest_kept_job;
}

void State::flush() {
  std::apply([](auto&... tables) { (tables.flush(), ...); }, tables_of(*this));
  store.put(header_key, encode(header));
  copied_bytes = kept_reply_bytes = 0;
  store.commit();
}

std::unique_ptr<Snapshot> State::snapshot() {
  flush();
  return store.open_snapshot();
}

std::optional<Header> State::header_among(const std::vector<KeyValue>& pairs) {
  const auto pair = std::ranges::find(pairs, header_key, &KeyValue::key);
  return pair != pairs.end() ? decode<Header>(pair->value) : std::nullopt;
}

bool State::is_job_key(std::string_view key) { return key.starts_with(job_tag); }

std::size_t State::weight() const {
  return std::apply([&](const auto&... tables) { return (copied_bytes + ... + tables.weight()); },
                    tables_of(*this));
}

Header State::durable_header() { return read_header(store.get_durable(header_key)); }

const Queue* State::find_queue(const std::string& name) {
  const QueueNumber* number = queue_numbers.find(name);
  return number != nullptr ? &queues.at(*number) : nullptr;
}

const Job* State::find_job(const JobId& id) {
  // Looking up a number that has not been given out would only cache its absence.
  const bool possible = id.number <= header.last_number || is_foreign(id.number);
  const Job* job = possible ? jobs.find(id.number) : nullptr;
  if (job == nullptr) return nullptr;
  return job->id == id || (header.level >= 3 && abbreviated(job->id) == id) ? job : nullptr;
}

std::string State::read(const Payload& payload) {
  return payload.blob == 0 ? payload.bytes : blobs.copy_of(payload.blob);
}

void State::set_timer(Timer timer, std::uint64_t subject, std::optional<ElapsedTime>& slot,
                      std::optional<ElapsedTime> time) {
  if (slot == time) return;
  if (slot) timers.erase(timer_key(timer, *slot, subject));
  if (time) timers.insert(timer_key(timer, *time, subject));
  slot = time;
}

}  // namespace muster::runtime
