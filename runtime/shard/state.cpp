#include "runtime/shard/state.hpp"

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
MUSTER_ENCODE(ScheduleRecord);
MUSTER_ENCODE(Backfill);

namespace {

constexpr std::string_view header_key = "h";
constexpr char job_tag = 'j';
/// The cache counts the rows that it keeps, and a message's attributes can make one a megabyte.
constexpr std::size_t largest_kept_job = 4 << 10;

Header read_header(const std::optional<std::string>& bytes) {
  return bytes ? decode_stored<Header>(*bytes) : Header{};
}

}  // namespace

State::State(StateStore& store, ShardId shard, ShardId shards, std::size_t budget_bytes)
    : shard(shard),
      shards(shards),
      budget_bytes(budget_bytes),
      header(read_header(store.get(header_key))),
      jobs(store, job_tag),
      blobs(store, 'b'),
      queues(store, 'q'),
      queue_numbers(store, 'n'),
      sessions(store, 'c'),
      outbox(store, 'o'),
      claims(store, 'k'),
      tenants(store, 'e'),
      tenant_numbers(store, 'f'),
      tasks(store, 'a'),
      steps(store, 'p'),
      step_numbers(store, 'm'),
      schedules(store, 'C'),
      schedule_numbers(store, 'E'),
      blob_shares(store, 'r'),
      backfills(store, 'x'),
      by_status(store, 's'),
      timers(store, 't'),
      sessions_by_use(store, 'u'),
      waiting(store, 'l'),
      enclosures(store, 'v'),
      by_key(store, 'y'),
      live_queues(store, 'w'),
      topics(store),
      store_(store) {
  header.letters.resize(shards);
}

void State::flush() {
  // What the next entries will need stays cached, so that they need not wait for the store.
  constexpr auto always = [](const auto& /*row*/) { return true; };
  // In the order of their tags, which leaves the store little to sort.
  schedules.flush();
  schedule_numbers.flush();
  tasks.flush();
  blobs.flush();
  sessions.flush(always);
  tenants.flush(always);
  tenant_numbers.flush(always);
  store_.put(header_key, encode(header));
  jobs.flush(
      [](const Job& job) { return !is_finished(job.status) && bulk_of(job) <= largest_kept_job; });
  claims.flush();
  waiting.flush();
  step_numbers.flush();
  queue_numbers.flush(always);
  outbox.flush();
  steps.flush();
  queues.flush(always);
  blob_shares.flush();
  by_status.flush();
  timers.flush();
  sessions_by_use.flush();
  enclosures.flush();
  live_queues.flush();
  backfills.flush();
  by_key.flush();
  topics.flush();
  copied_bytes = kept_reply_bytes = 0;
  store_.commit();
}

std::unique_ptr<Snapshot> State::snapshot() {
  flush();
  return store_.open_snapshot();
}

std::optional<Header> State::header_among(const std::vector<KeyValue>& pairs) {
  const auto pair = std::ranges::find(pairs, header_key, &KeyValue::key);
  return pair != pairs.end() ? decode<Header>(pair->value) : std::nullopt;
}

bool State::is_job_key(std::string_view key) { return key.starts_with(job_tag); }

std::size_t State::weight() const {
  return jobs.weight() + blobs.weight() + queues.weight() + queue_numbers.weight() +
         sessions.weight() + outbox.weight() + by_status.weight() + timers.weight() +
         sessions_by_use.weight() + claims.weight() + tenants.weight() + tenant_numbers.weight() +
         tasks.weight() + steps.weight() + step_numbers.weight() + waiting.weight() +
         schedules.weight() + schedule_numbers.weight() + blob_shares.weight() +
         enclosures.weight() + by_key.weight() + live_queues.weight() + topics.weight() +
         copied_bytes;
}

Header State::durable_header() { return read_header(store_.get_durable(header_key)); }

const Queue* State::find_queue(const std::string& name) {
  const QueueNumber* number = queue_numbers.find(name);
  return number != nullptr ? &queues.at(*number) : nullptr;
}

const Job* State::find_job(const JobId& id) {
  // Looking up a number that has not been given out would only cache its absence.
  const bool possible = id.number <= header.last_number || is_foreign(id.number);
  const Job* job = possible ? jobs.find(id.number) : nullptr;
  return job != nullptr && job->id == id ? job : nullptr;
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
