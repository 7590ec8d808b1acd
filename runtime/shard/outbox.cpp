#include "runtime/shard/outbox.hpp"

#include "runtime/model/limits.hpp"
#include "runtime/model/overloaded.hpp"
#include "runtime/shard/adding.hpp"
#include "runtime/shard/cron.hpp"
#include "runtime/shard/endings.hpp"
#include "runtime/shard/queues.hpp"
#include "runtime/shard/topics/feeds.hpp"
#include "runtime/shard/topics/topics.hpp"

namespace muster::runtime {
namespace {

constexpr std::size_t delivery_bytes = 1 << 20;

/// Whether another shard can have given this id to a new child here.
bool is_vacant(State& state, const JobId& id) {
  return id.shard == state.shard && is_foreign(id.number) &&
         state.jobs.find(id.number) == nullptr && state.tasks.find(id.number) == nullptr;
}

/// Its sender has committed it, so nothing here may refuse it. One that no shard can have written
/// is dropped.
void obey_letter(Turn& turn, Letter&& letter) {
  const Overloaded act{[&](FollowUp& follow_up) {
                         if (!follow_up.id || is_vacant(turn.state, *follow_up.id))
                           add_follow_up(turn, std::move(follow_up));
                       },
                       [&](QueueCopy& copy) { runtime::apply(turn, std::move(copy)); },
                       [&](auto& other) { obey(turn, std::move(other)); }};
  std::visit(act, letter);
}

std::size_t bytes_in(const Letter& letter) {
  if (const auto* record = std::get_if<AddRecord>(std::get_if<TopicLetter>(&letter)))
    return record->body.size();
  if (const auto* follow_up = std::get_if<FollowUp>(&letter))
    return follow_up->job.body.size() + follow_up->job.options.message->weight();
  if (const auto* ended = std::get_if<ChildEnded>(&letter)) return ended->text.size();
  return 0;
}

}  // namespace

void post(Turn& turn, ShardId to, Letter letter) {
  State& state = turn.state;
  state.outbox.insert(letter_key(to, ++state.header.post[to].written), std::move(letter));
}

void send_letter(Turn& turn, ShardId to, Letter letter) {
  if (to == turn.state.shard) return turn.inbox.push_back(std::move(letter));
  if (to < turn.state.shards) post(turn, to, std::move(letter));
}

void obey_inbox(Turn& turn) {
  const ShardId self = turn.state.shard;
  const Correspondence& own = turn.state.header.post[self];
  while (!turn.inbox.empty()) {
    for (Letter& letter : std::exchange(turn.inbox, {})) {
      if (turn.budget == 0 || own.received < own.written) {  // None may overtake another.
        post(turn, self, std::move(letter));
      } else {
        --turn.budget;
        obey_letter(turn, std::move(letter));
      }
    }
  }
}

Deliver next_delivery(State& state, ShardId to) {
  const Correspondence& post = state.header.post.at(to);
  Deliver deliver{.from = state.shard, .to = to, .first = post.delivered + 1};
  std::size_t bytes = 0;
  for (std::uint64_t number = deliver.first;
       number <= post.written && deliver.letters.size() < limits::slice && bytes < delivery_bytes;
       ++number) {
    bytes += bytes_in(deliver.letters.emplace_back(state.outbox.at(letter_key(to, number))));
  }
  return deliver;
}

Reply apply(Turn& turn, Deliver&& deliver) {
  if (deliver.from >= turn.state.shards) return Error{ErrorCode::invalid, "no such shard"};
  std::uint64_t& received = turn.state.header.post[deliver.from].received;
  std::uint64_t number = deliver.first;
  for (Letter& letter : deliver.letters) {
    if (number++ != received + 1) continue;
    obey_letter(turn, std::move(letter));
    ++received;
  }
  return Count{received};
}

void apply(Turn& turn, const Receipt& receipt) {
  if (receipt.from >= turn.state.shards) return;
  Correspondence& post = turn.state.header.post[receipt.from];
  while (post.delivered < std::min(receipt.number, post.written)) {
    turn.state.outbox.erase(letter_key(receipt.from, ++post.delivered));
  }
  resume_feeds(turn, receipt.from);
}

}  // namespace muster::runtime
