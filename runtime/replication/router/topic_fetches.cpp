#include "runtime/replication/router/topic_fetches.hpp"

#include <algorithm>

#include "runtime/model/packed_records.hpp"
#include "runtime/model/text.hpp"
#include "runtime/replication/router/gather.hpp"

namespace muster::runtime {
namespace {

constexpr Millis read_renewal{5000};
constexpr Millis shortest_renewal{10};

TopicCommand commit_for(const JoinGroup& member, Generation generation, PartitionId partition,
                        Offset next, CommitOffset::Why why, std::uint64_t missed = 0) {
  return CommitOffset{member.topic, member.group, member.member, generation,
                      partition,    next,         why,           missed};
}

/// Where a member goes on: after what it has read, unless the seat has changed hands since.
Start start_in(const Seat& seat, const Progress& progress, Generation generation) {
  std::optional<Offset> next = seat.committed;
  const auto read = std::ranges::find(progress.positions, seat.partition, &Position::partition);
  if (read != progress.positions.end() && seat.since <= progress.generation &&
      progress.generation <= generation) {
    next = std::max(next.value_or(0), read->next);
  }
  return next ? Start{.offset = *next} : Start{.at = Start::At::earliest};
}

}  // namespace

void TopicFetches::start(Ticket ticket, TopicFetch&& fetch, Answer answer) {
  if (auto refusal = check_topic_fetch(fetch)) return answer(std::move(*refusal));
  Waiter& waiter = waiters_[ticket];
  waiter.topic = topic_of_fetch(fetch);
  waiter.answer = std::move(answer);
  waiter.interval = read_renewal;
  std::visit(
      [&](const auto& each) {
        waiter.count = std::min(each.count, limits::records_per_reply);
        waiter.deadline = each.wait ? now_ + std::min(*each.wait, max_duration) : Instant::max();
      },
      fetch);
  if (auto* poll = std::get_if<PollGroup>(&fetch)) {
    waiter.member = std::move(poll->join);
    waiter.progress = std::move(poll->progress);
    // After that, the worst that a deposed leader can do is to have no records, or to give them to
    // a member whose commit will be stale.
    waiter.needs_proof = waiter.progress.generation == 0;
  } else {
    const auto& reading = std::get<ReadRecords>(fetch);
    waiter.starts = {{reading.partition, reading.start}};
    waiter.needs_proof = true;
  }
  by_topic_[waiter.topic].insert(ticket);
  topics_.in_turn(waiter.topic, then(ticket, &TopicFetches::begin),
                  [](const Answer& next) { next(Done{}); });
}

void TopicFetches::stop_waiting(Ticket ticket) {
  const auto slot = waiters_.find(ticket);
  if (slot == waiters_.end()) return;
  slot->second.deadline = now_;
  if (slot->second.due) rest(ticket, slot->second);
}

void TopicFetches::wake(const TopicChanged& changed) {
  const auto tickets = by_topic_.find(changed.topic);
  if (tickets == by_topic_.end()) return;
  for (const Ticket ticket : tickets->second) {
    Waiter& waiter = waiters_.at(ticket);
    const bool concerned = changed.partition ? std::ranges::count(waiter.starts, *changed.partition,
                                                                  &PartitionStart::partition) > 0
                                             : waiter.member.has_value();
    if (concerned) look_again(ticket, waiter);
  }
}

void TopicFetches::renew_soon() {
  for (auto& [ticket, waiter] : waiters_) look_again(ticket, waiter);
}

void TopicFetches::settle() {
  while (!due_.empty() && due_.begin()->first <= now_) {
    const Ticket ticket = due_.begin()->second;
    Waiter& waiter = waiters_.at(ticket);
    waiter.deadline <= now_ ? rest(ticket, waiter) : look(ticket, waiter);
  }
}

std::optional<Instant> TopicFetches::deadline() const {
  return due_.empty() ? std::nullopt : std::optional{due_.begin()->first};
}

void TopicFetches::hand_over(const Restart& restart) {
  for (auto& [ticket, waiter] : waiters_) {
    if (!waiter.due) continue;
    const std::optional<Millis> wait = wait_until(waiter.deadline, now_);
    TopicFetch fetch;
    if (waiter.member) {
      fetch = PollGroup{*waiter.member, waiter.progress, waiter.count, wait};
    } else {
      const auto& [partition, start] = waiter.starts.front();
      fetch = ReadRecords{waiter.topic, partition, start, waiter.count, wait};
    }
    restart(ticket, std::move(fetch), std::exchange(waiter.answer, [](Reply&&) {}));
  }
}

void TopicFetches::abandon(const Error& why) {
  while (!waiters_.empty()) finish(waiters_.begin()->first, why);
}

/// Goes on with `step`, unless the reply is an error.
Answer TopicFetches::then(Ticket ticket, Next step) {
  return [this, ticket, step](Reply&& reply) {
    const auto slot = waiters_.find(ticket);
    if (slot == waiters_.end()) return;
    if (std::holds_alternative<Error>(reply)) return finish(ticket, std::move(reply));
    (this->*step)(ticket, slot->second, std::move(reply));
  };
}

Read TopicFetches::as_read(const Waiter& waiter, TopicQuery query) const {
  if (waiter.needs_proof) return Query{std::move(query)};
  return WatchTopic{std::move(query), waiter.deadline > now_};
}

void TopicFetches::begin(Ticket ticket, Waiter& waiter, Reply&& /*reply*/) {
  if (waiter.member || waiter.starts.front().partition == 0) return look(ticket, waiter);
  const PartitionId wanted = waiter.starts.front().partition;
  topics_.with_partitions(
      waiter.topic, wanted, then(ticket, &TopicFetches::looked_up),
      [topic = waiter.topic, wanted](PartitionId partitions, const Answer& next) {
        if (wanted < partitions) return next(Done{});
        next(no_partition_error(topic, wanted, partitions));
      });
}

void TopicFetches::looked_up(Ticket ticket, Waiter& waiter, Reply&& /*reply*/) {
  look(ticket, waiter);
}

void TopicFetches::look(Ticket ticket, Waiter& waiter) {
  plan(ticket, waiter, std::nullopt);
  // A look with proof leaves no watch, so another follows before any waiting.
  waiter.changed = waiter.needs_proof;
  if (!waiter.member) return ask_partitions(ticket, waiter);
  topics_.client(waiter.topic)
      .read(as_read(waiter, CheckMember{*waiter.member}), then(ticket, &TopicFetches::assigned));
}

void TopicFetches::assigned(Ticket ticket, Waiter& waiter, Reply&& reply) {
  const auto* assignment = topic_reply<Assignment>(reply);
  if (assignment == nullptr) {
    return topics_.client(waiter.topic)
        .write(TopicCommand{waiter.member.value_or(JoinGroup{})},
               then(ticket, &TopicFetches::assigned));
  }
  waiter.interval = std::max(shortest_renewal, lease_slack(assignment->lease));
  waiter.starts.clear();
  // The first partition has the first claim on the count, so it is another each time.
  const std::vector<Seat>& seats = assignment->seats;
  const auto first = static_cast<std::uint32_t>(spread_.next());
  for (std::size_t n = 0; n < seats.size(); ++n) {
    const Seat& seat = seats[(first + n) % seats.size()];
    waiter.starts.push_back(
        {seat.partition, start_in(seat, waiter.progress, assignment->generation)});
  }
  waiter.progress = {assignment->generation};
  seats.empty() ? rest(ticket, waiter) : ask_partitions(ticket, waiter);
}

void TopicFetches::ask_partitions(Ticket ticket, Waiter& waiter) {
  topics_.read_partitions(
      {waiter.topic, waiter.starts, waiter.count},
      [&](TopicQuery query) { return as_read(waiter, std::move(query)); },
      then(ticket, waiter.member ? &TopicFetches::polled : &TopicFetches::read));
}

void TopicFetches::read(Ticket ticket, Waiter& waiter, Reply&& reply) {
  const RecordRun& run = topic_reply<Records>(reply)->runs.front();
  Start& start = waiter.starts.front().start;
  if (run.first < run.earliest) return finish(ticket, out_of_range_error(waiter.topic, run, start));
  if (run.count > 0 || waiter.deadline <= now_) return finish(ticket, std::move(reply));
  if (start.at == Start::At::latest) start = {.offset = run.first};
  rest(ticket, waiter);
}

void TopicFetches::polled(Ticket ticket, Waiter& waiter, Reply&& reply) {
  Records& records = *topic_reply<Records>(reply);
  const JoinGroup member = waiter.member.value_or(JoinGroup{});
  if (report_missed(ticket, waiter, member, records)) return;
  std::uint32_t room = waiter.count;
  for (std::size_t i = 0; i < records.runs.size(); ++i) {
    RecordRun& run = records.runs[i];
    run.count = std::min(run.count, room);
    room -= run.count;
    waiter.progress.positions.push_back({run.partition, run.first + run.count});
    if (waiter.starts[i].start.at != Start::At::earliest) continue;
    // From here on, whatever retention takes has been missed.
    topics_.client(waiter.topic)
        .write(commit_for(member, waiter.progress.generation, run.partition, run.first,
                          CommitOffset::Why::started),
               [](Reply&&) {});
  }
  if (room == waiter.count) return rest(ticket, waiter);
  std::sort(records.runs.begin(), records.runs.end(),
            [](const RecordRun& a, const RecordRun& b) { return a.partition < b.partition; });
  records.progress = std::move(waiter.progress);
  finish(ticket, std::move(reply));
}

/// Moves the group past the records that retention has taken, if any, and then tells the member.
bool TopicFetches::report_missed(Ticket ticket, const Waiter& waiter, const JoinGroup& member,
                                 const Records& records) {
  std::vector<TopicCommand> skips;
  std::uint64_t total = 0;
  std::string detail;
  for (const RecordRun& run : records.runs) {
    if (run.first >= run.earliest) continue;
    total += run.earliest - run.first;
    skips.push_back(commit_for(member, waiter.progress.generation, run.partition, run.earliest,
                               CommitOffset::Why::missed, run.earliest - run.first));
    detail += (detail.empty() ? "partition " : ", partition ") + std::to_string(run.partition) +
              " at " + std::to_string(run.earliest);
  }
  if (skips.empty()) return false;
  const Error missed{ErrorCode::out_of_range,
                     "missed " + counted(total, "record", "records") + " past retention; group '" +
                         printable(member.group) + "' goes on in " + detail};
  // They are missed whether or not the skip is recorded. If it is not, the group is told again.
  const Answer told = gather(skips.size(), Done{},
                             [this, ticket, missed](Reply&& /*reply*/) { finish(ticket, missed); });
  for (TopicCommand& skip : skips) topics_.client(waiter.topic).write(std::move(skip), told);
  return true;
}

/// After a look that has found nothing.
void TopicFetches::rest(Ticket ticket, Waiter& waiter) {
  waiter.needs_proof = false;
  if (waiter.deadline <= now_)
    return finish(ticket, TopicReply{Records{.progress = std::move(waiter.progress)}});
  if (waiter.changed) return look(ticket, waiter);
  plan(ticket, waiter, std::min<Instant>(waiter.deadline, now_ + waiter.interval));
}

void TopicFetches::look_again(Ticket ticket, Waiter& waiter) {
  waiter.changed = true;
  if (waiter.due) plan(ticket, waiter, now_);
}

void TopicFetches::plan(Ticket ticket, Waiter& waiter, std::optional<Instant> due) {
  if (waiter.due) due_.erase({*waiter.due, ticket});
  if (due) due_.emplace(*due, ticket);
  waiter.due = due;
}

void TopicFetches::finish(Ticket ticket, Reply reply) {
  const auto slot = waiters_.extract(ticket);
  if (slot.empty()) return;
  Waiter& waiter = slot.mapped();
  plan(ticket, waiter, std::nullopt);
  const auto tickets = by_topic_.find(waiter.topic);
  tickets->second.erase(ticket);
  if (tickets->second.empty()) by_topic_.erase(tickets);
  waiter.answer(std::move(reply));
}

}  // namespace muster::runtime
