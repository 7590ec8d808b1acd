#include "runtime/replication/router/line.hpp"

#include <algorithm>

#include "runtime/model/encoding.hpp"
#include "runtime/model/weight.hpp"
#include "runtime/shard/sessions.hpp"

namespace muster::runtime {
namespace {

/// One request is being synced while the one before it is applied and answered.
constexpr std::size_t max_large_flights = 2;
/// Small ones go at once, so that the leader has them when it can make its next entry.
constexpr std::size_t max_small_flights = 8;
constexpr std::size_t small_flights_bytes = 2 << 10;
/// A small request may have large replies, and every replica keeps those of all flights.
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

Line::Line(NodeId self, ShardId shard, ShardId shards, std::uint64_t seed)
    : self_(self), shard_(shard), shards_(shards), random_(seed) {
  open_session();
}

void Line::write(Command&& command, Answer answer) {
  queued_.push_back({std::move(command), std::move(answer), now_ + patience});
}

void Line::read(Read&& read, Answer answer) {
  queued_.push_back({std::move(read), std::move(answer), now_ + patience});
}

void Line::receive(Response&& response) {
  const auto found =
      std::ranges::find(flights_, response.tag, [](const Flight& f) { return f.request.tag; });
  if (response.session != session_ || found == flights_.end()) return;
  if (response.expired) {
    for (Flight& flight : std::exchange(flights_, {})) give_up(flight);
    return open_session();
  }
  const std::size_t answered = response.replies.size();
  if (answered < found->commands || answered > found->commands + found->request.reads.size())
    return;
  if (found == flights_.begin()) repeat_at_ = std::max(repeat_at_, now_ + repeat_after);
  low_on_space_until_ = response.low_on_space ? now_ + low_on_space_for : Instant{};
  Flight flight = std::move(*found);
  flights_.erase(found);
  screen(flight, response.replies);
  if (weight(response.replies) >= large_reply_bytes)
    large_replies_until_ = now_ + expect_large_replies_for;
  if (flight.answers.empty()) return release_unclaimed(response.replies);
  for (std::size_t i = flight.answers.size(); i-- > answered;) {
    queued_.push_front({std::move(flight.request.reads[i - flight.commands]),
                        std::move(flight.answers[i]), now_ + patience});
  }
  for (std::size_t i = 0; i < answered; ++i) flight.answers[i](std::move(response.replies[i]));
}

bool Line::follow(NodeId leader, Term term) {
  if (term < term_ || (term == term_ && leader == leader_)) return false;
  leader_ = leader;
  term_ = term;
  repeat_soon();
  return true;
}

bool Line::is_prompt() const {
  return has_leader() &&
         (flights_.empty() || now_ < flights_.front().deadline - patience + prompt_answer);
}

void Line::forget_leader(NodeId node) {
  if (node == leader_) leader_ = 0;
}

void Line::expire() {
  // A shard that had forgotten the session would take a repeat of its first batch for a new one.
  if (!flights_.empty() && flights_.front().deadline + session_life / 2 <= now_) {
    for (Flight& flight : std::exchange(flights_, {})) give_up(flight);
    open_session();
  }
  for (Flight& flight : flights_) {
    if (extended(flight.deadline) <= now_) give_up(flight);
  }
  while (!queued_.empty() && extended(queued_.front().deadline) <= now_) {
    const Answer answer = std::move(queued_.front().answer);
    queued_.pop_front();
    answer(unavailable());
  }
}

void Line::send(std::vector<Envelope>& out) {
  if (!is_busy()) return;
  const bool overdue = !flights_.empty() && next_repeat() <= now_;
  if ((leader_ == 0 || overdue) && locate_at_ <= now_) {
    out.push_back({self_, every_node, shard_, Locate{}});
    locate_at_ = now_ + locate_interval;
  }
  if (leader_ == 0) return;
  if (overdue) {
    for (const Flight& flight : flights_) out.push_back({self_, leader_, shard_, flight.request});
  }
  if (overdue || flights_.empty()) repeat_at_ = now_ + repeat_after;
  while (!queued_.empty() && may_board()) {
    out.push_back({self_, leader_, shard_, board().request});
  }
}

std::optional<Instant> Line::deadline() const {
  if (!is_busy()) return std::nullopt;
  std::optional<Instant> earliest = leader_ == 0 ? locate_at_ : next_repeat();
  if (!queued_.empty()) keep_earliest(earliest, extended(queued_.front().deadline));
  for (const Flight& flight : flights_) {
    if (!flight.answers.empty()) keep_earliest(earliest, extended(flight.deadline));
  }
  return earliest;
}

void Line::abandon() {
  for (Flight& flight : std::exchange(flights_, {})) give_up(flight);
  while (!queued_.empty()) {
    for (const Item& item : std::exchange(queued_, {})) item.answer(unavailable());
  }
  open_session();
}

Instant Line::extended(Instant deadline) const {
  return std::clamp<Instant>(underway_at_ + patience, deadline,
                             deadline - patience + longest_patience);
}

Instant Line::next_repeat() const {
  if (repeat_at_ == Instant{}) return repeat_at_;
  return std::max<Instant>(repeat_at_, underway_at_ + repeat_after) +
         time_to_handle(bytes_in_flight());
}

std::size_t Line::bytes_in_flight() const {
  std::size_t bytes = 0;
  for (const Flight& flight : flights_) bytes += flight.request.batch.commands.size();
  return bytes;
}

bool Line::may_board() const {
  const bool small = bytes_in_flight() < small_flights_bytes && large_replies_until_ <= now_;
  return flights_.size() < (small ? max_small_flights : max_large_flights);
}

/// About how large the next request will be. Growing it by steps would copy large bodies twice
/// more.
std::size_t Line::queued_bytes() const {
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
Line::Flight& Line::board() {
  if (flights_.empty() && now_ > session_used_ + session_life / 2) open_session();
  Flight flight{.request = {.tag = ++last_tag_}, .deadline = queued_.front().deadline};
  std::string commands(1, '\0');  // An encoded vector, whose length mostly takes one byte.
  commands.reserve(queued_bytes());
  std::vector<Answer> read_answers;
  for (std::size_t items = 0;
       !queued_.empty() && items < max_request_items && commands.size() < max_request_bytes;
       ++items, queued_.pop_front()) {
    Item& item = queued_.front();
    if (const auto* command = std::get_if<Command>(&item.what)) {
      encode_to(commands, *command);
      flight.expected.push_back(expected_of(*command));
      flight.answers.push_back(std::move(item.answer));
    } else {
      flight.request.reads.push_back(std::get<Read>(std::move(item.what)));
      read_answers.push_back(std::move(item.answer));
    }
  }
  flight.commands = flight.answers.size();
  std::ranges::move(read_answers, std::back_inserter(flight.answers));

  Batch& batch = flight.request.batch;
  batch = {.session = session_, .number = last_batch_, .confirmed = last_batch_};
  for (const Flight& other : flights_) {
    if (other.commands > 0)
      batch.confirmed = std::min(batch.confirmed, other.request.batch.number - 1);
  }
  if (flight.commands > 0) {
    batch.number = ++last_batch_;
    batch.commands = std::move(commands.replace(0, 1, encode(std::uint64_t{flight.commands})));
    session_used_ = now_;
  }
  return flights_.emplace_back(std::move(flight));
}

/// Puts an error in the place of each reply that cannot be the one to its question.
void Line::screen(const Flight& flight, std::vector<Reply>& replies) const {
  for (std::size_t i = 0; i < replies.size(); ++i) {
    const bool wrote = i < flight.commands;
    if (wrote ? is_sound(replies[i], flight.expected[i], shards_)
              : is_sound(replies[i], flight.request.reads[i - flight.commands], shards_))
      continue;
    replies[i] = Error{wrote ? ErrorCode::unknown : ErrorCode::unavailable,
                       "shard " + std::to_string(shard_) + " gave a reply that makes no sense"};
  }
}

/// The flight itself goes on: the batches after it cannot be applied before it is.
void Line::give_up(Flight& flight) {
  const std::vector<Answer> answers = std::exchange(flight.answers, {});
  const Error unknown{ErrorCode::unknown,
                      "shard " + std::to_string(shard_) +
                          " did not answer in time; the change may have been applied"};
  for (std::size_t i = 0; i < answers.size(); ++i)
    answers[i](i < flight.commands ? unknown : unavailable());
}

/// Jobs that were leased for a fetch that has been given up on go back at once.
void Line::release_unclaimed(const std::vector<Reply>& replies) {
  for (const Reply& reply : replies) {
    const auto* leased = std::get_if<Leased>(&reply);
    if (leased == nullptr) continue;
    for (const Grant& grant : leased->grants) {
      write(Release{.job = grant.token(), .undelivered = true}, [](Reply&&) {});
    }
  }
}

void Line::open_session() {
  session_ = SessionId{random_.next()};
  session_used_ = now_;
  last_batch_ = 0;
}

Error Line::unavailable() const {
  return {ErrorCode::unavailable,
          "shard " + std::to_string(shard_) + " has no leader that answers; nothing was changed"};
}

}  // namespace muster::runtime
