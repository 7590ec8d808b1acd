#include "runtime/replication/router/shard_client.hpp"

#include <algorithm>

#include "runtime/model/encoding.hpp"
#include "runtime/model/weight.hpp"
#include "runtime/shard/sessions.hpp"

namespace muster::runtime {
namespace {

/// One request is being synced while the one before it is applied and answered.
constexpr std::size_t max_large_requests = 2;
/// Small ones go at once, so that the leader has them when it can make its next entry.
constexpr std::size_t max_small_requests = 8;
constexpr std::size_t small_requests_bytes = 2 << 10;
/// Not on a node that is alone, whose leader would be woken only to let them wait for its entry.
/// They follow that entry's answer on the same thread, unless it takes this long. Among several
/// members, they would then miss the entry that the others' requests make.
constexpr Millis slow_local_answer{10};
/// A small request may have large replies, and every replica keeps those of all in flight.
constexpr std::size_t large_reply_bytes = 64 << 10;
constexpr Millis expect_large_replies_for{10'000};
constexpr Millis prompt_answer{100};
constexpr std::size_t max_request_items = 4096;
constexpr std::size_t max_request_bytes = 2 << 20;
constexpr Millis repeat_after{1000};
constexpr Millis locate_interval{100};
/// How long new jobs are refused here, without filling the log, on a leader's word.
constexpr Millis low_on_space_for{1000};

}  // namespace

ShardClient::ShardClient(NodeId self, ShardId shard, ShardId shards, std::uint64_t seed)
    : self_(self), shard_(shard), shards_(shards), random_(seed) {
  open_session();
}

void ShardClient::write(Command&& command, Answer answer) {
  queued_.push_back({std::move(command), std::move(answer), now_ + answer_timeout});
}

void ShardClient::read(Read&& read, Answer answer) {
  queued_.push_back({std::move(read), std::move(answer), now_ + answer_timeout});
}

void ShardClient::receive(Response&& response) {
  const auto found =
      std::ranges::find(in_flight_, response.tag, [](const InFlight& f) { return f.request.tag; });
  if (response.session != session_ || found == in_flight_.end()) return;
  if (response.expired) {
    for (InFlight& sent : std::exchange(in_flight_, {})) give_up(sent);
    return open_session();
  }
  const std::size_t answered = response.replies.size();
  if (answered < found->commands || answered > found->commands + found->request.reads.size())
    return;
  if (found == in_flight_.begin()) repeat_at_ = std::max(repeat_at_, now_ + repeat_after);
  low_on_space_until_ = response.low_on_space ? now_ + low_on_space_for : Instant{};
  InFlight sent = std::move(*found);
  in_flight_.erase(found);
  replace_invalid(sent, response.replies);
  if (weight(response.replies) >= large_reply_bytes)
    large_replies_until_ = now_ + expect_large_replies_for;
  if (sent.answers.empty()) return release_unclaimed(response.replies);
  for (std::size_t i = sent.answers.size(); i-- > answered;) {
    queued_.push_front({std::move(sent.request.reads[i - sent.commands]),
                        std::move(sent.answers[i]), now_ + answer_timeout});
  }
  for (std::size_t i = 0; i < answered; ++i) sent.answers[i](std::move(response.replies[i]));
}

bool ShardClient::follow(NodeId leader, Term term) {
  if (term < term_ || (term == term_ && leader == leader_)) return false;
  leader_ = leader;
  term_ = term;
  repeat_soon();
  return true;
}

bool ShardClient::is_prompt() const {
  return has_leader() && (in_flight_.empty() ||
                          now_ < in_flight_.front().deadline - answer_timeout + prompt_answer);
}

void ShardClient::forget_leader(NodeId node) {
  if (node == leader_) leader_ = 0;
}

void ShardClient::expire() {
  // A shard that had forgotten the session would take a repeat of its first batch for a new one.
  if (!in_flight_.empty() && in_flight_.front().deadline + session_life / 2 <= now_) {
    for (InFlight& sent : std::exchange(in_flight_, {})) give_up(sent);
    open_session();
  }
  for (InFlight& sent : in_flight_) {
    if (extended(sent.deadline) <= now_) give_up(sent);
  }
  while (!queued_.empty() && extended(queued_.front().deadline) <= now_) {
    const Answer answer = std::move(queued_.front().answer);
    queued_.pop_front();
    answer(unavailable());
  }
}

void ShardClient::send(std::vector<Envelope>& out) {
  if (!is_busy()) return;
  const bool overdue = !in_flight_.empty() && next_repeat() <= now_;
  if ((leader_ == 0 || overdue) && locate_at_ <= now_) {
    out.push_back({self_, every_node, shard_, Locate{}});
    locate_at_ = now_ + locate_interval;
  }
  if (leader_ == 0) return;
  if (overdue) {
    for (const InFlight& sent : in_flight_) out.push_back({self_, leader_, shard_, sent.request});
  }
  if (overdue || in_flight_.empty()) repeat_at_ = now_ + repeat_after;
  while (!queued_.empty() && may_send_more()) {
    out.push_back({self_, leader_, shard_, next_request().request});
  }
}

std::optional<Instant> ShardClient::deadline() const {
  if (!is_busy()) return std::nullopt;
  std::optional<Instant> earliest = leader_ == 0 ? locate_at_ : next_repeat();
  if (!queued_.empty()) keep_earliest(earliest, extended(queued_.front().deadline));
  if (!queued_.empty() && gathers()) keep_earliest(earliest, sent_at_ + slow_local_answer);
  for (const InFlight& sent : in_flight_) {
    if (!sent.answers.empty()) keep_earliest(earliest, extended(sent.deadline));
  }
  return earliest;
}

void ShardClient::abandon() {
  for (InFlight& sent : std::exchange(in_flight_, {})) give_up(sent);
  while (!queued_.empty()) {
    for (const Item& item : std::exchange(queued_, {})) item.answer(unavailable());
  }
  open_session();
}

Instant ShardClient::extended(Instant deadline) const {
  return std::clamp<Instant>(underway_at_ + answer_timeout, deadline,
                             deadline - answer_timeout + longest_answer_timeout);
}

Instant ShardClient::next_repeat() const {
  if (repeat_at_ == Instant{}) return repeat_at_;
  return std::max<Instant>(repeat_at_, underway_at_ + repeat_after) +
         time_to_handle(bytes_in_flight());
}

std::size_t ShardClient::bytes_in_flight() const {
  std::size_t bytes = 0;
  for (const InFlight& sent : in_flight_) bytes += sent.request.batch.commands.size();
  return bytes;
}

bool ShardClient::gathers() const {
  return alone_ && leader_ == self_ && !in_flight_.empty() &&
         bytes_in_flight() < small_requests_bytes && now_ < sent_at_ + slow_local_answer;
}

bool ShardClient::may_send_more() const {
  if (gathers()) return false;
  const bool small = bytes_in_flight() < small_requests_bytes && large_replies_until_ <= now_;
  return in_flight_.size() < (small ? max_small_requests : max_large_requests);
}

/// About how large the next request will be. Growing it by steps would copy large bodies twice
/// more.
std::size_t ShardClient::queued_bytes() const {
  constexpr std::size_t item_bytes = 64;
  std::size_t bytes = 0;
  for (std::size_t i = 0;
       i < std::min(queued_.size(), max_request_items) && bytes < max_request_bytes; ++i) {
    const auto* add = std::get_if<Add>(std::get_if<Command>(&queued_[i].what));
    bytes += item_bytes + (add != nullptr ? add->job.body.size() : 0);
  }
  return bytes;
}

/// Makes the next request out of the first of the queued items.
ShardClient::InFlight& ShardClient::next_request() {
  if (in_flight_.empty() && now_ > session_used_ + session_life / 2) open_session();
  InFlight sent{.request = {.tag = ++last_tag_}, .deadline = queued_.front().deadline};
  std::string commands(1, '\0');  // An encoded vector, whose length mostly takes one byte.
  commands.reserve(queued_bytes());
  std::vector<Answer> read_answers;
  for (std::size_t items = 0;
       !queued_.empty() && items < max_request_items && commands.size() < max_request_bytes;
       ++items, queued_.pop_front()) {
    Item& item = queued_.front();
    if (const auto* command = std::get_if<Command>(&item.what)) {
      encode_to(commands, *command);
      sent.expected.push_back(expected_of(*command));
      sent.answers.push_back(std::move(item.answer));
    } else {
      sent.request.reads.push_back(std::get<Read>(std::move(item.what)));
      read_answers.push_back(std::move(item.answer));
    }
  }
  sent.commands = sent.answers.size();
  std::ranges::move(read_answers, std::back_inserter(sent.answers));

  Batch& batch = sent.request.batch;
  batch = {.session = session_, .number = last_batch_, .confirmed = last_batch_};
  for (const InFlight& other : in_flight_) {
    if (other.commands > 0)
      batch.confirmed = std::min(batch.confirmed, other.request.batch.number - 1);
  }
  if (sent.commands > 0) {
    batch.number = ++last_batch_;
    batch.commands = std::move(commands.replace(0, 1, encode(std::uint64_t{sent.commands})));
    session_used_ = now_;
  }
  sent_at_ = now_;
  return in_flight_.emplace_back(std::move(sent));
}

/// Puts an error in the place of each reply that cannot be the one to its question.
void ShardClient::replace_invalid(const InFlight& sent, std::vector<Reply>& replies) const {
  for (std::size_t i = 0; i < replies.size(); ++i) {
    const bool wrote = i < sent.commands;
    if (wrote ? is_valid(replies[i], sent.expected[i], shards_)
              : is_valid(replies[i], sent.request.reads[i - sent.commands], shards_))
      continue;
    replies[i] = Error{wrote ? ErrorCode::unknown : ErrorCode::unavailable,
                       "shard " + std::to_string(shard_) + " gave a reply that makes no sense"};
  }
}

/// The request itself is still repeated: the batches after it cannot be applied before it is.
void ShardClient::give_up(InFlight& sent) {
  const std::vector<Answer> answers = std::exchange(sent.answers, {});
  const Error unknown{ErrorCode::unknown,
                      "shard " + std::to_string(shard_) +
                          " did not answer in time; the change may have been applied"};
  for (std::size_t i = 0; i < answers.size(); ++i)
    answers[i](i < sent.commands ? unknown : unavailable());
}

/// Jobs that were leased for a fetch that has been given up on go back at once.
void ShardClient::release_unclaimed(const std::vector<Reply>& replies) {
  for (const Reply& reply : replies) {
    const auto* leased = std::get_if<Leased>(&reply);
    if (leased == nullptr) continue;
    for (const Grant& grant : leased->grants) {
      write(Release{.job = grant.token(), .undelivered = true}, [](Reply&&) {});
    }
  }
}

void ShardClient::open_session() {
  session_ = SessionId{random_.next()};
  session_used_ = now_;
  last_batch_ = 0;
}

Error ShardClient::unavailable() const {
  return {ErrorCode::unavailable,
          "shard " + std::to_string(shard_) + " has no leader that answers; nothing was changed"};
}

}  // namespace muster::runtime
