#include "runtime/shard/outbox.hpp"

#include "runtime/model/limits.hpp"
#include "runtime/model/overloaded.hpp"
#include "runtime/shard/actors/asks.hpp"
#include "runtime/shard/actors/spreading.hpp"
#include "runtime/shard/cron/cron.hpp"
#include "runtime/shard/jobs/adding.hpp"
#include "runtime/shard/jobs/endings.hpp"
#include "runtime/shard/jobs/payloads.hpp"
#include "runtime/shard/jobs/queues.hpp"
#include "runtime/shard/sqs/moves.hpp"
#include "runtime/shard/tasks/unwinding.hpp"
#include "runtime/shard/topics/feeds.hpp"
#include "runtime/shard/topics/topics.hpp"

namespace muster::runtime {
namespace {

constexpr std::size_t delivery_bytes = 1 << 20;

/// Whether another shard can have given this id to a new child here, or to an ask on its way.
bool is_unused(State& state, const FollowUp& child, const JobId& id) {
  if (id.shard != state.shard)
    return id.shard < state.shards && *child.job.options.scheduling->to_actor;
  return is_foreign(id.number) && state.jobs.find(id.number) == nullptr &&
         state.tasks.find(id.number) == nullptr;
}

/// Its sender has committed it, so nothing here may refuse it. One that no shard can have written
/// is dropped.
void apply_letter(Turn& turn, Letter&& letter) {
  const Overloaded act{[&](FollowUp& follow_up) {
                         if (!follow_up.id || is_unused(turn.state, follow_up, *follow_up.id))
                           take_follow_up(turn, std::move(follow_up));
                       },
                       [&](QueueCopy& copy) { runtime::apply(turn, std::move(copy)); },
                       [&](auto& other) { apply_letter(turn, std::move(other)); }};
  std::visit(act, letter);
}

std::size_t bytes_in(const Letter& letter) {
  if (const auto* follow_up = std::get_if<FollowUp>(&letter))
    return follow_up->job.body.size() + follow_up->job.options.message->weight();
  if (const auto* ended = std::get_if<ChildEnded>(&letter)) return ended->text.size();
  return encode(letter).size();
}

void release_enclosures(State& state, ShardId to) {
  while (const auto enclosure = state.enclosures.first(to)) {
    if (enclosure->order > state.header.letters[to].delivered) return;
    state.enclosures.erase(*enclosure);
    release_blob(state, enclosure->item);
  }
}

}  // namespace

void post(Turn& turn, ShardId to, Letter letter) {
  State& state = turn.state;
  state.outbox.insert(letter_key(to, ++state.header.letters[to].written), std::move(letter));
}

void send_letter(Turn& turn, ShardId to, Letter letter) {
  if (to == turn.state.shard) return turn.inbox.push_back(std::move(letter));
  if (to < turn.state.shards) post(turn, to, std::move(letter));
}

void apply_inbox(Turn& turn) {
  const ShardId self = turn.state.shard;
  const LetterCounts& own = turn.state.header.letters[self];
  while (!turn.inbox.empty()) {
    for (Letter& letter : std::exchange(turn.inbox, {})) {
      // None may overtake another.
      if (turn.background_steps == 0 || !turn.budget.allows(Share::answers) ||
          own.received < own.written) {
        post(turn, self, std::move(letter));
      } else {
        --turn.background_steps;
        apply_letter(turn, std::move(letter));
      }
    }
  }
}

std::size_t send_job(Turn& turn, FollowUp letter, Payload& body) {
  State& state = turn.state;
  const ShardId to = shard_of_queue(letter.job.queue, state.shards);
  const bool local = to == state.shard;
  if (body.blob == 0 || state.header.level < 3 ||
      (local && turn.budget.allows(Share::background))) {
    letter.job.body = state.read(body);
    const std::size_t bytes = letter.job.body.size();
    charge(state, bytes);
    send_letter(turn, to, std::move(letter));
    return bytes;
  }
  if (local) {
    for (Letter& earlier : std::exchange(turn.inbox, {})) post(turn, to, std::move(earlier));
  }
  post(turn, to, std::move(letter));
  state.enclosures.insert({to, state.header.letters[to].written, share_blob(state, body)});
  return 0;
}

Deliver next_delivery(State& state, ShardId to) {
  const LetterCounts& counts = state.header.letters.at(to);
  Deliver deliver{.from = state.shard, .to = to, .first = counts.delivered + 1};
  const std::vector<IndexKey> enclosures = state.enclosures.read(to, deliver.first, limits::slice);
  auto enclosure = enclosures.begin();
  std::size_t bytes = 0;
  for (std::uint64_t number = deliver.first;
       number <= counts.written && deliver.letters.size() < limits::slice && bytes < delivery_bytes;
       ++number) {
    Letter& letter = deliver.letters.emplace_back(state.outbox.copy_of(letter_key(to, number)));
    if (enclosure != enclosures.end() && enclosure->order == number)
      std::get<FollowUp>(letter).job.body = state.blobs.copy_of((enclosure++)->item);
    bytes += bytes_in(letter);
  }
  return deliver;
}

Reply apply(Turn& turn, Deliver&& deliver) {
  if (deliver.from >= turn.state.shards) return Error{ErrorCode::invalid, "no such shard"};
  std::uint64_t& received = turn.state.header.letters[deliver.from].received;
  std::uint64_t number = deliver.first;
  for (Letter& letter : deliver.letters) {
    if (number++ != received + 1) continue;
    if (!turn.budget.allows(Share::answers)) break;
    apply_letter(turn, std::move(letter));
    ++received;
  }
  return Count{received};
}

void apply(Turn& turn, const Receipt& receipt) {
  if (receipt.from >= turn.state.shards) return;
  LetterCounts& counts = turn.state.header.letters[receipt.from];
  while (counts.delivered < std::min(receipt.number, counts.written)) {
    turn.state.outbox.erase(letter_key(receipt.from, ++counts.delivered));
  }
  release_enclosures(turn.state, receipt.from);
  resume_feeds(turn, receipt.from);
}

}  // namespace muster::runtime
