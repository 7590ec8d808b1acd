#include "runtime/replication/router/fetches.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <map>

#include "runtime/model/glob.hpp"

namespace muster::runtime {
namespace {

constexpr Millis renew_interval{1000};
/// How long a fetch waits for one shard's count before it takes the jobs of the others.
constexpr Millis count_timeout{1000};
constexpr Millis leaderless_count_timeout{250};
/// What is known of a queue is kept this long after its last fetch.
constexpr Millis linger{10'000};
/// Forgetting whose turn it is would favour the home, which is the first part to be heard of.
constexpr Millis wide_linger = std::chrono::hours{1};

/// Puts the grants of several shards in the order in which one shard would have taken them.
void take_turns(std::vector<Grant>& grants, const std::vector<std::string>& queues) {
  const std::size_t round = queues.size() + 1;
  boost::unordered_flat_map<std::string_view, std::size_t> next_turns(round);
  for (std::size_t i = 0; i < queues.size(); ++i) next_turns.try_emplace(queues[i], i);
  std::vector<std::pair<std::size_t, Grant*>> turns;
  turns.reserve(grants.size());
  for (Grant& grant : grants) {
    std::size_t& next = next_turns.try_emplace(grant.queue, queues.size()).first->second;
    turns.emplace_back(std::exchange(next, next + round), &grant);
  }
  std::sort(turns.begin(), turns.end());
  std::vector<Grant> ordered;
  ordered.reserve(grants.size());
  for (const auto& turn : turns) ordered.push_back(std::move(*turn.second));
  grants = std::move(ordered);
}

}  // namespace

void Fetches::start(Ticket ticket, Fetch&& fetch, Answer answer, Instant now) {
  Waiter& waiter = waiters_[ticket];
  waiter.lease = std::move(fetch.lease);
  if (waiter.lease.offers->empty()) waiter.lease.offers = {};
  waiter.answer = std::move(answer);
  if (const std::uint64_t keeper = waiter.lease.with_record->keeper)
    by_keeper_.emplace(keeper, ticket);
  for (const std::string& queue : waiter.lease.queues) {
    Source& source = open(queue, fetch.match && is_glob(queue), waiter.lease.offers);
    if (std::ranges::find(waiter.sources, &source) != waiter.sources.end()) continue;
    waiter.sources.push_back(&source);
    source.used = now;
    ++source.users;
  }
  if (fetch.wait) {
    waiter.deadline = now + std::min(*fetch.wait, max_duration);
    deadlines_.emplace(*waiter.deadline, ticket);
  }
  if (is_stocked(waiter)) return lease(ticket, waiter);
  bool spans_shards = false;
  for (Source* source : waiter.sources) {
    for (Demand& demand : source->parts) {
      spans_shards |= demand.shard != waiter.sources.front()->parts.front().shard;
      attach(ticket, waiter, demand);
    }
  }
  if ((spans_shards || waiter.lease.offers) && waiter.sources.size() > 1)
    waiter.uncounted.assign(waiter.sources.begin(), waiter.sources.end());
  park(ticket, waiter);
}

void Fetches::stop_waiting(Ticket ticket) {
  const auto waiter = waiters_.find(ticket);
  if (waiter == waiters_.end()) return;
  waiter->second.stopped = true;
  if (waiter->second.leases_due == 0) finish(ticket);
}

void Fetches::expect_job(const std::string& queue, ShardId part) {
  for (auto [slot, end] = sources_.equal_range(queue); slot != end; ++slot) {
    Source& source = slot->second;
    if (source.is_glob || source.offers) continue;
    widen(source, static_cast<ShardId>(part + 1));
    // A lease behind that job would keep a fetch from its other queues until there is a leader.
    if (!clients_[source.parts[part].shard].has_leader()) continue;
    ++source.parts[part].flow;
    touch(source);
  }
}

void Fetches::wake(ShardId shard, const Wake& wake) {
  for (auto [slot, end] = sources_.equal_range(wake.queue); slot != end; ++slot) {
    Source& source = slot->second;
    const auto demand = std::ranges::find(source.parts, shard, &Demand::shard);
    if (source.is_glob != wake.is_glob || demand == source.parts.end()) continue;
    demand->watched = false;
    touch(source);
    // With leases under way the wake may be about their jobs, and their count will be fresher.
    if (!source.is_glob && !source.offers && demand->flow >= demand->counted_flow)
      demand->counted = static_cast<std::int64_t>(std::min<std::uint64_t>(wake.ready, INT32_MAX));
  }
}

void Fetches::offer(ShardId shard, TaskOffered&& offer, Instant now) {
  offered_[offer.keeper].push_back(
      {std::move(offer.queue), shard, now + std::clamp(offer.within, Millis{0}, host_reservation)});
}

void Fetches::settle(Instant now) {
  now_ = now;
  if (renew_at_ <= now) renew(now);
  note_silences();
  for (; !deadlines_.empty() && deadlines_.begin()->first <= now;
       deadlines_.erase(deadlines_.begin())) {
    waiters_.at(deadlines_.begin()->second).overdue = true;
    may_end_.push_back(deadlines_.begin()->second);
  }
  take_offers();
  // By position, because serving a queue can add others to the list.
  for (std::size_t i = 0; i < dirty_.size(); ++i) serve(*dirty_[i]);
  for (const Ticket ticket : std::exchange(may_end_, {})) {
    const auto slot = waiters_.find(ticket);
    if (slot == waiters_.end()) continue;
    Waiter& waiter = slot->second;
    if (waiter.leases_due > 0 || waiter.counts_due > 0) continue;
    waiter.has_waited = true;
    if (waiter.overdue || waiter.error) finish(ticket);
  }
  for (Source* source : std::exchange(dirty_, {})) {
    source->dirty = false;
    for (Demand& demand : source->parts) {
      // Fetches that are parked beside jobs wait for another shard's count, not for this one's.
      const bool starved = !source->parked.empty() && !has_jobs(*source, demand);
      if (demand.wants_count || (starved && !demand.watched)) count(*source, demand);
    }
  }
}

std::optional<Instant> Fetches::deadline() const {
  std::optional<Instant> earliest;
  if (!sources_.empty()) earliest = renew_at_;
  if (!deadlines_.empty()) keep_earliest(earliest, deadlines_.begin()->first);
  for (const auto& [shard, silence] : silences_) {
    if (!silence.too_long) keep_earliest(earliest, count_deadline(shard));
  }
  return earliest;
}

void Fetches::hand_over(const Restart& restart, Instant now) {
  for (auto& [ticket, waiter] : waiters_) {
    if (waiter.leases_due > 0) continue;
    Fetch fetch{waiter.lease, wait_until(waiter.deadline, now),
                std::ranges::any_of(waiter.sources, &Source::is_glob)};
    fetch.lease.count = waiter.wanted();
    restart(ticket, std::move(fetch), std::exchange(waiter.answer, [](Reply&&) {}));
  }
}

void Fetches::abandon(const Error& why) {
  while (!waiters_.empty()) {
    waiters_.begin()->second.error = why;
    finish(waiters_.begin()->first);
  }
  dirty_.clear();
  sources_.clear();
}

std::optional<std::uint32_t> Fetches::blocked(const std::string& queue) const {
  std::optional<std::uint32_t> fetches;
  for (auto [slot, end] = sources_.equal_range(queue); slot != end; ++slot) {
    if (!slot->second.is_glob)
      fetches = fetches.value_or(0) + static_cast<std::uint32_t>(slot->second.parked.size());
  }
  return fetches;
}

Fetches::Source& Fetches::open(const std::string& queue, bool is_glob, const Box<Offers>& offers) {
  const auto [first, end] = sources_.equal_range(queue);
  auto slot = std::find_if(first, end, [&](const auto& known) {
    return known.second.is_glob == is_glob && *known.second.offers == *offers;
  });
  if (slot == end) slot = sources_.emplace(queue, Source{queue, is_glob, offers});
  widen(slot->second, is_glob ? static_cast<ShardId>(clients_.size()) : parts_.known_width(queue));
  return slot->second;
}

/// The fetches that already wait for the queue must look at its new parts too.
void Fetches::widen(Source& source, ShardId width) {
  const auto shards = static_cast<ShardId>(clients_.size());
  for (auto part = static_cast<ShardId>(source.parts.size()); part < width; ++part) {
    Demand& demand = source.parts.emplace_back();
    demand.shard = shard_of_queue(source.name, shards, part);
    if (source.users == 0) continue;
    for (auto& [ticket, waiter] : waiters_) {
      if (std::ranges::count(waiter.sources, &source) > 0) attach(ticket, waiter, demand);
    }
    touch(source);
  }
}

void Fetches::attach(Ticket ticket, Waiter& waiter, Demand& demand) {
  demand.unchecked.push_back(ticket);
  demand.wants_count = true;
  ++waiter.counts_due;
}

void Fetches::touch(Source& source) {
  if (!std::exchange(source.dirty, true)) dirty_.push_back(&source);
}

void Fetches::touch_sources(const Waiter& waiter) {
  for (Source* source : waiter.sources) touch(*source);
}

void Fetches::park(Ticket ticket, const Waiter& waiter) {
  for (Source* source : waiter.sources) {
    source->parked.insert(ticket);
    touch(*source);
  }
}

/// A lease for a part that has lost its leader would keep its fetch from the other parts.
bool Fetches::has_jobs(const Source& source, const Demand& demand) const {
  return demand.guess() > 0 && (source.parts.size() == 1 || clients_[demand.shard].has_leader());
}

/// Whether each queue of a broad fetch is thought to have its share of the count. Then counting
/// them would not change the leases. A shard that is late would hold up the jobs of the others.
bool Fetches::is_stocked(const Waiter& waiter) const {
  const std::size_t queues = waiter.sources.size();
  const std::size_t wanted = std::min(waiter.lease.count, limits::jobs_per_reply);
  if (!waiter.is_broad() || wanted < queues) return false;
  const auto share = static_cast<std::int64_t>((wanted + queues - 1) / queues);
  return std::ranges::all_of(waiter.sources, [&](const Source* source) {
    const Demand& demand = source->parts.front();
    return !source->is_glob && source->parts.size() == 1 && source->parked.empty() &&
           demand.trusted && demand.guess() >= share && clients_[demand.shard].is_prompt();
  });
}

Instant Fetches::count_deadline(ShardId shard) const {
  return silences_.at(shard).since +
         (clients_[shard].has_leader() ? count_timeout : leaderless_count_timeout);
}

void Fetches::note_silences() {
  for (auto& [shard, silence] : silences_) {
    if (silence.too_long || count_deadline(shard) > now_) continue;
    silence.too_long = true;
    for (auto& [queue, source] : sources_) {
      if (!source.parked.empty()) touch(source);
    }
  }
}

bool Fetches::has_heard_enough(const Waiter& waiter) const {
  return std::ranges::all_of(waiter.uncounted, [this](const Source* source) {
    return std::ranges::all_of(source->parts, [this](const Demand& demand) {
      const auto silence = silences_.find(demand.shard);
      return silence != silences_.end() && silence->second.too_long;
    });
  });
}

/// Moves the turn on to a part that is thought to have jobs, and returns it, if there is one.
Fetches::Demand* Fetches::next_with_jobs(Source& source) {
  const std::size_t width = source.parts.size();
  for (std::size_t n = 0; n < width; ++n) {
    const std::size_t part = (source.turn + n) % width;
    Demand& demand = source.parts[part];
    if (!has_jobs(source, demand)) continue;
    source.turn = part;
    return &demand;
  }
  return nullptr;
}

void Fetches::serve(Source& source) {
  for (auto next = source.parked.begin();
       next != source.parked.end() && next_with_jobs(source) != nullptr;) {
    const Ticket ticket = *next++;
    Waiter& waiter = waiters_.at(ticket);
    if (has_heard_enough(waiter)) lease(ticket, waiter);
  }
}

/// For each of a fetch's queues, the part to lease from, or null.
std::vector<Fetches::Demand*> Fetches::choose_parts(const Waiter& waiter, Box<Offers>& offers) {
  std::vector<Demand*> chosen;
  for (Source* source : waiter.sources) {
    const bool uncounted = std::ranges::count(waiter.uncounted, source) > 0;
    chosen.push_back(uncounted ? nullptr : next_with_jobs(*source));
  }
  if (!offers) return chosen;
  // A shard holds back the small jobs of a large one's own queue. Those of others are held here.
  const bool crowded = std::ranges::any_of(waiter.sources, [](const Source* source) {
    return std::ranges::any_of(source->parts, &Demand::crowded);
  });
  // Only one shard at a time may spend what is offered.
  std::optional<ShardId> shard;
  for (Demand*& demand : chosen) {
    if (demand == nullptr) continue;
    const bool yields = crowded && !demand->crowded;
    if ((yields && !demand->undemanding) || (shard && (crowded || shard != demand->shard))) {
      demand = nullptr;
    } else {
      shard = demand->shard;
      if (yields) offers = {};
    }
  }
  return chosen;
}

void Fetches::lease(Ticket ticket, Waiter& waiter) {
  const std::uint32_t wanted = waiter.wanted();
  Box<Offers> offers = waiter.lease.offers;
  const std::vector<Demand*> chosen = choose_parts(waiter, offers);
  std::map<ShardId, Lease> leases;
  std::uint32_t planned = 0;
  for (bool found = true; std::exchange(found, false);) {
    for (Demand* demand : chosen) {
      if (planned == wanted || demand == nullptr || demand->guess() <= 0) continue;
      ++leases.try_emplace(demand->shard, Lease{.count = 0}).first->second.count;
      --demand->flow;
      ++planned;
      found = true;
    }
  }
  if (leases.empty()) return;
  waiter.planned = planned;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    Source* source = waiter.sources[i];
    source->parked.erase(ticket);
    Demand& demand = source->parts[source->turn];
    const auto lease = leases.find(demand.shard);
    if (lease == leases.end() || (waiter.lease.offers && chosen[i] == nullptr)) continue;
    std::vector<std::string>& queues = lease->second.queues;
    if (source->is_glob) {
      queues.insert(queues.end(), demand.queues.begin(), demand.queues.end());
      queues.resize(std::min(queues.size(), limits::queues_per_fetch));
    } else if (queues.size() < limits::queues_per_fetch) {
      queues.push_back(source->name);
    }
    // The count is for other fetches, and for this one if it gets nothing.
    demand.wants_count |= !waiter.is_broad() || !source->parked.empty();
    source->turn = (source->turn + 1) % source->parts.size();
    touch(*source);
  }
  for (auto& [shard, lease] : leases) {
    if (leases.size() == 1) lease.count = wanted;  // The shard may have more than was guessed.
    lease.offers = offers;
    send_lease(ticket, waiter, shard, std::move(lease));
  }
}

void Fetches::send_lease(Ticket ticket, Waiter& waiter, ShardId shard, Lease lease) {
  lease.duration = waiter.lease.duration;
  lease.fenced = waiter.lease.fenced;
  lease.worker = waiter.lease.worker;
  lease.receive = waiter.lease.receive;
  lease.with_record = waiter.lease.with_record;
  lease.with_state = waiter.lease.with_state;
  ++waiter.leases_due;
  clients_[shard].write(std::move(lease),
                        [this, ticket](Reply&& reply) { leased(ticket, std::move(reply)); });
}

void Fetches::take_offers() {
  for (auto slot = offered_.begin(); slot != offered_.end();) {
    auto& [keeper, offers] = *slot;
    while (!offers.empty() && offers.front().until <= now_) offers.pop_front();
    for (auto fetch = by_keeper_.lower_bound({keeper, 0});
         !offers.empty() && fetch != by_keeper_.end() && fetch->first == keeper; ++fetch) {
      Waiter& waiter = waiters_.at(fetch->second);
      if (waiter.leases_due == 0 && !waiter.error) take_offer(fetch->second, waiter, offers);
    }
    slot = offers.empty() ? offered_.erase(slot) : std::next(slot);
  }
}

/// Leases for the oldest offer that the fetch can take, and for those after it from the same queue.
void Fetches::take_offer(Ticket ticket, Waiter& waiter, std::deque<OfferedTask>& offers) {
  const auto first = std::ranges::find_if(offers, [&](const OfferedTask& offer) {
    return std::ranges::any_of(waiter.sources, [&](const Source* source) {
      return source->is_glob ? matches_glob(source->name, offer.queue)
                             : source->name == offer.queue;
    });
  });
  if (first == offers.end()) return;
  const OfferedTask taken = *first;
  std::uint32_t room = waiter.wanted();
  std::erase_if(offers, [&](const OfferedTask& offer) {
    const bool goes_along = room > 0 && offer.shard == taken.shard && offer.queue == taken.queue;
    room -= goes_along ? 1 : 0;
    return goes_along;
  });
  for (Source* source : waiter.sources) source->parked.erase(ticket);
  waiter.planned = 0;
  // With other queues, it must leave room for their jobs.
  const std::uint32_t count = waiter.wanted() - (waiter.sources.size() > 1 ? room : 0);
  send_lease(ticket, waiter, taken.shard,
             {.queues = {taken.queue}, .count = count, .offers = waiter.lease.offers});
}

void Fetches::leased(Ticket ticket, Reply&& reply) {
  Waiter& waiter = waiters_.at(ticket);
  if (auto* leased = std::get_if<Leased>(&reply)) {
    std::ranges::move(leased->grants, std::back_inserter(waiter.grants));
  } else {
    waiter.error = std::get<Error>(std::move(reply));
  }
  if (--waiter.leases_due > 0) return;
  if (waiter.is_broad() && waiter.grants.size() < waiter.planned) {
    for (Source* source : waiter.sources) source->parts.front().trusted = false;
  }
  // Others may take the jobs after each count, so the tries past its deadline must have an end.
  const bool long_overdue =
      waiter.overdue && now_ >= waiter.deadline.value_or(now_) + answer_timeout;
  if (!waiter.grants.empty() || waiter.error || waiter.stopped || long_overdue)
    return finish(ticket);
  if (waiter.is_broad()) {
    for (Source* source : waiter.sources) {
      for (Demand& demand : source->parts) attach(ticket, waiter, demand);
    }
    waiter.uncounted.assign(waiter.sources.begin(), waiter.sources.end());
  }
  park(ticket, waiter);  // Even if it is overdue: a fresh count may yet show jobs for it.
  may_end_.push_back(ticket);
}

void Fetches::count(Source& source, Demand& demand) {
  const auto waiting = static_cast<std::uint32_t>(demand.watched ? 0 : source.parked.size());
  demand.watched |= waiting > 0;
  demand.wants_count = false;
  ++source.users;
  ++silences_.try_emplace(demand.shard, Silence{.since = now_}).first->second.counts_due;
  Answer answer = [this, &source, &demand, waiting, flow = demand.flow,
                   tickets = std::exchange(demand.unchecked, {})](Reply&& reply) {
    auto* supply = std::get_if<Supply>(&reply);
    Silence& silence = silences_.at(demand.shard);
    if (supply != nullptr) silence = {.counts_due = silence.counts_due, .since = now_};
    if (--silence.counts_due == 0) silences_.erase(demand.shard);
    if (std::exchange(demand.crowded, supply != nullptr && supply->crowded) && !demand.crowded) {
      for (const Ticket ticket : source.parked) touch_sources(waiters_.at(ticket));
    }
    demand.undemanding = supply != nullptr && supply->undemanding;
    if (source.is_glob && supply != nullptr && supply->ready > 0)
      demand.queues = std::move(supply->queues);
    demand.counted = supply != nullptr ? static_cast<std::int64_t>(supply->ready) : 0;
    demand.counted_flow = flow;
    demand.trusted = supply != nullptr;
    if (waiting > 0 && demand.counted > 0) demand.watched = false;
    if (supply != nullptr) widen(source, supply->width);
    counted(source, tickets, reply);
  };
  clients_[demand.shard].read(WatchQueue{source.name, waiting, source.offers, source.is_glob},
                              std::move(answer));
}

void Fetches::counted(Source& source, const std::vector<Ticket>& tickets, const Reply& reply) {
  --source.users;
  touch(source);
  const auto* error = std::get_if<Error>(&reply);
  for (const Ticket ticket : tickets) {
    const auto slot = waiters_.find(ticket);
    if (slot == waiters_.end()) continue;
    Waiter& waiter = slot->second;
    if (error != nullptr && !waiter.error) waiter.error = *error;
    if (std::erase(waiter.uncounted, &source) > 0 && has_heard_enough(waiter))
      touch_sources(waiter);
    if (--waiter.counts_due == 0) may_end_.push_back(ticket);
  }
}

void Fetches::finish(Ticket ticket) {
  auto slot = waiters_.extract(ticket);
  Waiter& waiter = slot.mapped();
  if (waiter.deadline) deadlines_.erase({*waiter.deadline, ticket});
  by_keeper_.erase({waiter.lease.with_record->keeper, ticket});
  for (Source* source : waiter.sources) {
    source->parked.erase(ticket);
    --source->users;
  }
  if (waiter.grants.empty() && waiter.error) return waiter.answer(std::move(*waiter.error));
  if (waiter.sources.size() > 1) take_turns(waiter.grants, waiter.lease.queues);
  waiter.answer(Leased{std::move(waiter.grants)});
}

void Fetches::renew(Instant now) {
  renew_at_ = now + renew_interval;
  std::erase_if(sources_, [&](const auto& slot) {
    const Source& source = slot.second;
    const Millis life = source.parts.size() > 1 && !source.offers ? wide_linger : linger;
    return source.users == 0 && !source.dirty && source.used + life < now;
  });
  for (auto& [queue, source] : sources_) {
    for (Demand& demand : source.parts) {
      demand.watched = false;
      // No wake comes for a queue that has jobs, though they may all be yielding to a large one.
      demand.wants_count |= source.offers && !source.parked.empty();
    }
    if (!source.parked.empty()) touch(source);
  }
}

}  // namespace muster::runtime
